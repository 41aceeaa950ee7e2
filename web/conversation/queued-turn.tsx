import { useMutation } from "@tanstack/react-query";
import { Pencil, X } from "lucide-react";
import type { ReactNode } from "react";
import { shorten } from "../../src/base/text.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Prompt, Turn } from "../../src/chat/turn.ts";
import { describeStarter } from "../../src/wording/starter.ts";
import { api, unwrap } from "../api/client.ts";
import { focusComposer } from "../composer/focus.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { formatModel, formatMoment } from "../ui/format.ts";
import { showError, showToast } from "../ui/toasts.tsx";
import { isEditable, QueuedEditor, useOpenEdits } from "./queued-edit.tsx";
import { WaitingPrompt } from "./relayed-prompt.tsx";

/** A turn has no prompt to show if it started and then had to wait for an account. */
export function QueuedTurn({ turn, prompt, isNext }: { turn: Turn; prompt?: Prompt; isNext: boolean }): ReactNode {
  const { id, held } = turn;
  const [edits, setEdits] = useOpenEdits();
  const isEditing = edits.includes(id) && isEditable(turn);
  const sending = useMutation({ mutationFn: release, onMutate: focusComposer });
  const cancelling = useMutation({ mutationFn: cancel, onMutate: focusComposer });

  function closeEditor(): void {
    setEdits(edits.filter((each) => each !== id));
    focusComposer();
  }

  return (
    <div className="mt-4">
      {prompt && isEditing && <QueuedEditor id={id} text={prompt.text} onClose={closeEditor} />}
      {prompt && !isEditing && (
        <WaitingPrompt turn={turn} prompt={prompt} isTentative={!isNext || turn.waitingUntil !== null} />
      )}
      <Caption>
        <span className="mr-1">{describeWait(turn, isNext)}</span>
        {held && !isEditing && (
          <Button aria-label="Send held message" onClick={() => sending.mutate(turn)}>
            Send
          </Button>
        )}
        {prompt && !isEditing && (
          <IconButton small icon={Pencil} label="Edit queued message" onClick={() => setEdits([...edits, id])} />
        )}
        <IconButton small icon={X} label="Cancel queued message" onClick={() => cancelling.mutate(turn)} />
      </Caption>
    </div>
  );
}

export function Caption({ children }: { children: ReactNode }): ReactNode {
  return <div className="mt-0.5 flex min-h-6 items-center justify-end text-xs text-muted">{children}</div>;
}

const holds = { stop: "Held", edit: "Held for an edit" };

function describeWait({ held, model, startedBy, waitingUntil, error }: Turn, isNext: boolean): string {
  const limit = waitingUntil && `Waiting for a limit to end. It goes on at ${formatMoment(waitingUntil)}`;
  const state = held ? holds[held] : (limit ?? error?.detail ?? (isNext ? "Starting" : "Queued"));
  return [state, formatModel(model), ...(startedBy ? [describeStarter(startedBy)] : [])].join(" · ");
}

function release({ id }: Turn): Promise<Turn> {
  return unwrap(api.turns[":id"].release.$post({ param: { id } }));
}

async function cancel({ id }: Turn): Promise<void> {
  const { origin, startedAt, prompts } = await unwrap(api.turns[":id"].stop.$post({ param: { id } }));
  if (origin !== "user" || startedAt || prompts.length === 0) return;
  const undo = (): Promise<unknown> => unwrap(api.turns[":id"].restore.$post({ param: { id } })).catch(showError);
  // A toast replaces one with the same text, and would take its undo along.
  showToast({ text: `Cancelled “${shorten(prompts[0]?.text ?? "", limits.derivedTitleChars)}”.`, undo });
}
