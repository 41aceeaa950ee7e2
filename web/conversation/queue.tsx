import type { ReactNode } from "react";
import type { Prompt, Turn } from "../../src/chat/turn.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { isOpen } from "../feed/state.ts";
import { EditRescue, unsavedEditsOf, useOpenEdits } from "./queued-edit.tsx";
import { Caption, QueuedTurn } from "./queued-turn.tsx";
import { WaitingPrompt } from "./relayed-prompt.tsx";

export function Queue(): ReactNode {
  const turns = useFeedState((feed) => feed.turns);
  const messages = useFeedState((feed) => feed.messages);
  const hasOlder = useFeedState((feed) => feed.older !== null);
  const [edits, setEdits] = useOpenEdits();
  const edited = new Set([...edits, ...unsavedEditsOf(useFeed().chatId)]);
  const open = Object.values(turns)
    .filter(isOpen)
    .sort((a, b) => Number(!a.startedAt) - Number(!b.startedAt) || a.createdAt.localeCompare(b.createdAt));
  const next = open.find(({ held }) => held !== "stop");

  function untaken({ id, prompts }: Turn): Prompt[] {
    const taken = prompts.findLastIndex((prompt) => messages.some((message) => message.id === prompt.id));
    // A long turn's opening prompt may be on a page that is not loaded.
    const beganEarlier = hasOlder && messages[0]?.turnId === id;
    return prompts.slice(Math.max(taken + 1, beganEarlier ? 1 : 0));
  }

  const waiting = open.flatMap((turn) => {
    if (turn.status === "queued")
      return <QueuedTurn key={turn.id} turn={turn} prompt={untaken(turn)[0]} isNext={turn === next && !turn.held} />;
    return untaken(turn).map((prompt) => {
      const isSteering = prompt !== turn.prompts[0];
      return (
        <div key={prompt.id} className="mt-4">
          <WaitingPrompt turn={turn} prompt={prompt} isTentative={isSteering} />
          <Caption>{isSteering && "Steering. The agent reads it at its next step."}</Caption>
        </div>
      );
    });
  });
  return (
    <>
      {waiting}
      {[...edited].map((id) => (
        <EditRescue key={id} id={id} onClose={() => setEdits(edits.filter((each) => each !== id))} />
      ))}
    </>
  );
}
