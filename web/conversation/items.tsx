import { memo, type ReactNode, use, useMemo, useState } from "react";
import { readRelayedPrompt } from "../../src/wording/relayed-prompt.ts";
import { BranchButtons } from "../branches/branch-buttons.tsx";
import { useFeedState } from "../feed/context.tsx";
import { Markdown } from "../markdown/markdown.tsx";
import { Spotlight, useSoughtItem } from "../search/jump.tsx";
import { Checklist } from "../tools/checklist.tsx";
import { ToolCall } from "../tools/tool-call.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { Attachments } from "./attachments.tsx";
import { fold } from "./fold.ts";
import { Note, Thinking } from "./notes.tsx";
import { Prompt } from "./prompt.tsx";
import { RelayedPromptCard } from "./relayed-prompt.tsx";
import { RunView } from "./run.tsx";
import { Position } from "./scrolling.ts";
import type { Item } from "./transcript.ts";

interface ItemsProps {
  items: Item[];
  /** The id is null within a subagent, because its messages cannot be branched from. */
  turnId: string | null;
  isLive: boolean;
  /** Earlier items are not loaded yet. */
  isCut?: boolean;
}

export function Items({ items, turnId, isLive, isCut = false }: ItemsProps): ReactNode {
  const lastChecklist = items.findLast(({ kind }) => kind === "todos");
  const closingReply = items.at(-1)?.kind === "reply" ? items.at(-1) : undefined;
  const found = useSoughtItem(items);
  const render = (item: Item, opensFailure = false): ReactNode => {
    const isLast = item === lastChecklist || item === closingReply;
    const view = <ItemView key={item.key} {...{ item, turnId, isLive, isLast, opensFailure }} />;
    return item === found ? (
      <Spotlight key={item.key} item={item}>
        {view}
      </Spotlight>
    ) : (
      view
    );
  };
  const isSettled = useSettled(isLive);
  const parts = useMemo(() => fold(items, isSettled), [items, isSettled]);
  return parts.map((part, index) => {
    if (part.kind !== "run") return render(part);
    const isLatest = parts.slice(index + 1).every(({ kind }) => kind === "todos");
    return <RunView key={part.key} run={part} {...{ isLive, isLatest, render }} isCut={isCut && index === 0} />;
  });
}

/** A turn that ends while the user reads further up keeps its shape, so that the text does not move away. */
function useSettled(isLive: boolean): boolean {
  const position = use(Position);
  const [seen, setSeen] = useState({ isLive, isSettled: !isLive });
  if (seen.isLive !== isLive) setSeen({ isLive, isSettled: !isLive && position.current.isFollowing });
  return seen.isSettled;
}

type ItemViewProps = Pick<ItemsProps, "turnId" | "isLive"> & {
  opensFailure: boolean;
  item: Item;
  /** The item is the last of its kind in its turn. */
  isLast: boolean;
};

const ItemView = memo(function ItemView({ item, turnId, isLive, isLast, opensFailure }: ItemViewProps): ReactNode {
  switch (item.kind) {
    case "prompt":
      return turnId === null ? <Note about="context" text={item.text} /> : <AnyPrompt item={item} turnId={turnId} />;
    case "reply":
      // The turn's footer has these buttons for the reply that closes it.
      return <Reply item={item} hasButtons={turnId !== null && !isLast} />;
    case "thinking":
      return <Thinking text={item.text} />;
    case "files":
      return <Attachments files={item.files} />;
    case "todos":
      return <Checklist todos={item.todos} isLatest={isLast} />;
    case "note":
      return <Note about={item.role} text={item.text} />;
    case "tool":
      return (
        <ToolCall
          item={item}
          isLive={isLive}
          opensFailure={opensFailure}
          renderSteps={(isRunning) => <Items items={item.steps} turnId={null} isLive={isRunning} />}
        />
      );
  }
});

function AnyPrompt({ item, turnId }: { item: Extract<Item, { kind: "prompt" }>; turnId: string }): ReactNode {
  const starter = useFeedState(({ turns }) => turns[turnId]?.startedBy);
  const relayed = starter && readRelayedPrompt(starter, item.text);
  // Mentioned files are read again at each send, so an edit or a rewind must not carry them along.
  const mentioned = item.files.filter((file) => file.mentioned);
  const typed = { ...item, files: item.files.filter((file) => !file.mentioned) };
  return (
    <>
      {relayed ? <RelayedPromptCard {...relayed} /> : <Prompt item={typed} turnId={turnId} />}
      <div className="mb-2 flex justify-end empty:hidden">
        <Attachments files={mentioned} />
      </div>
    </>
  );
}

function Reply({ item, hasButtons }: { item: Extract<Item, { kind: "reply" }>; hasButtons: boolean }): ReactNode {
  return (
    // The reply is focusable so that a tap, which cannot hover, reveals the buttons.
    <div tabIndex={-1} className="group/reply relative my-2.5 outline-none">
      <Markdown text={item.text} />
      {hasButtons && (
        <div className="pointer-events-none absolute -top-5 right-0 flex rounded-md border bg-raised opacity-0 group-focus-within/reply:pointer-events-auto group-focus-within/reply:opacity-100 group-hover/reply:pointer-events-auto group-hover/reply:opacity-100">
          <CopyButton label="Copy text" text={item.text} />
          <BranchButtons point={{ afterEntry: item.entryId }} />
        </div>
      )}
    </div>
  );
}
