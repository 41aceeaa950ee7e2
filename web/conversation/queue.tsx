import { Pencil, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { describeStarter } from "../../src/chat/starter-wording.ts";
import type { Prompt, Turn } from "../../src/chat/turn.ts";
import { api, unwrap } from "../api/client.ts";
import { stopTurn } from "../chats/actions.ts";
import { useFeedState } from "../feed/context.tsx";
import { isOpen } from "../feed/state.ts";
import { IconButton } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { Bubble } from "./bubble.tsx";
import { PromptEditor } from "./prompt-editor.tsx";

/** Messages that the server has, and the agent has not yet. */
export function Queue(): ReactNode {
  const turns = useFeedState((feed) => feed.turns);
  const messages = useFeedState((feed) => feed.messages);
  const hasOlder = useFeedState((feed) => feed.older !== null);
  const open = Object.values(turns)
    .filter(isOpen)
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));

  function untaken({ id, prompts }: Turn): Prompt[] {
    const taken = prompts.findLastIndex((prompt) => messages.some((message) => message.id === prompt.id));
    // A long turn's opening prompt may be on a page that is not loaded.
    const beganEarlier = hasOlder && messages[0]?.turnId === id;
    return prompts.slice(Math.max(taken + 1, beganEarlier ? 1 : 0));
  }

  return open.flatMap((turn, place) => {
    if (turn.status === "queued")
      return <QueuedTurn key={turn.id} turn={turn} prompt={untaken(turn)[0]} isNext={place === 0} />;
    return untaken(turn).map((prompt) => {
      const isSteering = prompt !== turn.prompts[0];
      return (
        <div key={prompt.id} className="mt-4">
          <Bubble text={prompt.text} files={prompt.files} isTentative={isSteering} />
          <Caption>{isSteering && "Steering. The agent reads it at its next step."}</Caption>
        </div>
      );
    });
  });
}

/** It has no prompt to show if it had started before it was made to wait for an account. */
function QueuedTurn({ turn, prompt, isNext }: { turn: Turn; prompt?: Prompt; isNext: boolean }): ReactNode {
  const [isEditing, setEditing] = useState(false);
  const param = { id: turn.id };
  if (prompt && isEditing) {
    const save = (text: string): Promise<Turn> => unwrap(api.turns[":id"].$patch({ param, json: { text } }));
    return (
      <div className="mt-4">
        <PromptEditor
          name={`queued:${prompt.id}`}
          text={prompt.text}
          saveLabel="Save"
          save={save}
          onClose={() => setEditing(false)}
        />
      </div>
    );
  }
  const state = [isNext ? "Starting" : "Queued", ...(turn.startedBy ? [describeStarter(turn.startedBy)] : [])].join(
    " · ",
  );
  return (
    <div className="mt-4">
      {prompt && <Bubble text={prompt.text} files={prompt.files} isTentative={!isNext || turn.waitingUntil !== null} />}
      <Caption>
        <span className="mr-1">
          {turn.waitingUntil
            ? `Every account is at its limit. It goes on at ${formatMoment(turn.waitingUntil)}.`
            : (turn.error?.detail ?? state)}
        </span>
        {prompt && <IconButton small icon={Pencil} label="Edit queued message" onClick={() => setEditing(true)} />}
        <IconButton small icon={X} label="Cancel queued message" onClick={() => stopTurn(turn.id)} />
      </Caption>
    </div>
  );
}

function Caption({ children }: { children: ReactNode }): ReactNode {
  return <div className="mt-0.5 flex min-h-6 items-center justify-end text-xs text-muted">{children}</div>;
}
