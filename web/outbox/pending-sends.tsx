import { CloudOff } from "lucide-react";
import type { ReactNode } from "react";
import { addToDraft } from "../composer/draft.ts";
import { Bubble } from "../conversation/bubble.tsx";
import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/notice.tsx";
import { discard, type Send, sendAgain, useOutbox } from "./outbox.ts";

export function PendingSends({ chatId }: { chatId: string }): ReactNode {
  const sends = useOutbox();
  // Sends go out in order, so one that cannot holds up all the others.
  const isHeldUp = sends.some(({ hasFailedOnce, refusal }) => hasFailedOnce && !refusal);
  return sends
    .filter((send) => send.chatId === chatId)
    .map((send) => <PendingSend key={send.key} send={send} isHeldUp={isHeldUp} />);
}

function PendingSend({ send, isHeldUp }: { send: Send; isHeldUp: boolean }): ReactNode {
  const takeBack = (): void => {
    discard(send);
    addToDraft(send.chatId, send);
  };
  return (
    <div className="mt-4 space-y-2">
      <Bubble text={send.text} files={send.files} isTentative={isHeldUp || send.refusal !== undefined} />
      {send.refusal && (
        <Notice tone="bad" {...send.refusal}>
          <Button onClick={() => sendAgain(send)}>Try again</Button>
          <Button onClick={takeBack}>Edit</Button>
          <Button onClick={() => discard(send)}>Discard</Button>
        </Notice>
      )}
      {!send.refusal && isHeldUp && (
        <p className="flex items-center justify-end gap-1.5 text-xs text-muted">
          <CloudOff className="size-3.5" /> Pending. It will be sent when the server is back.
          <Button look="quiet" onClick={takeBack}>
            Edit
          </Button>
        </p>
      )}
    </div>
  );
}
