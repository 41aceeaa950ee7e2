import { replaceEqualDeep } from "@tanstack/react-query";
import { ArrowDown, MessageSquareOff } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef } from "react";
import { Link } from "wouter";
import { isNotFound } from "../api/failure.ts";
import { useChat } from "../api/queries.ts";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { useRescue } from "../approvals/rescue.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { isOpen } from "../feed/state.ts";
import { useOutbox } from "../outbox/outbox.ts";
import { PendingSends } from "../outbox/pending-sends.tsx";
import { IconButton } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Drafts, Working } from "./live.tsx";
import { Older } from "./older.tsx";
import { Queue } from "./queue.tsx";
import { useScrolling } from "./scrolling.ts";
import { layOut, type Section } from "./transcript.ts";
import { TurnView } from "./turn.tsx";

/** `welcome` is shown while the chat is empty. */
export function Conversation({ welcome }: { welcome: ReactNode }): ReactNode {
  const feed = useFeed();
  const older = useFeedState((view) => view.older);
  const approvals = useFeedState((view) => view.approvals);
  const loadError = useFeedState((view) => view.loadError);
  const isErased = isNotFound(useChat(feed.chatId).error ?? loadError);
  const isBlank = useFeedState(
    (view) => view.isLoaded && view.messages.length === 0 && !Object.values(view.turns).some(isOpen),
  );
  const { viewport, isFollowing, follow } = useScrolling(useFeedState((view) => view.messages[0]?.id));
  useRescue();

  // A user who sends a message expects to see it.
  const newestSend = useOutbox((sends) => sends.findLast(({ chatId }) => chatId === feed.chatId)?.key);
  useEffect(() => {
    if (newestSend) follow();
  }, [newestSend, follow]);

  if (isErased) {
    return (
      <Empty icon={MessageSquareOff} title="This chat is not here">
        <p>It was erased, or the address is wrong.</p>
        <Link href="/" className="link">
          Go to Home
        </Link>
      </Empty>
    );
  }
  return (
    <div className="relative min-h-0 flex-1">
      <div
        ref={viewport}
        role="log"
        aria-label="Conversation"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard.
        tabIndex={0}
        className="relative h-full overflow-x-hidden overflow-y-auto -outline-offset-2 [scrollbar-gutter:stable_both-edges]"
      >
        <div className="column pb-6">
          {older !== null && <Older key={older} viewport={viewport} />}
          {isBlank && !newestSend && welcome}
          <Turns />
          <Drafts />
          <Working />
          {approvals.map((approval) => (
            <ApprovalCard key={approval.id} approval={approval} />
          ))}
          <Queue />
          {loadError !== null && (
            <div className="mt-4">
              <ErrorNotice error={loadError} retry={() => feed.open()} />
            </div>
          )}
          <PendingSends chatId={feed.chatId} />
        </div>
      </div>
      {!isFollowing && (
        <IconButton
          look="outline"
          icon={ArrowDown}
          label="Jump to the end"
          className="absolute bottom-3 left-1/2 -translate-x-1/2 shadow-float"
          onClick={follow}
        />
      )}
    </div>
  );
}

function Turns(): ReactNode {
  const sections = useSections();
  const turns = useFeedState((view) => view.turns);
  const firstDisabled = sections.findIndex(({ turnId }) => turns[turnId]?.continuity?.kind === "disabled");
  return sections.map((section, index) => (
    <TurnView
      key={section.turnId}
      section={section}
      isLast={index === sections.length - 1}
      previousModel={turns[sections[index - 1]?.turnId ?? ""]?.model}
      followsDisabled={firstDisabled >= 0 && index > firstDisabled}
    />
  ));
}

/** What a new message leaves unchanged keeps its identity, and so is not rendered again. */
function useSections(): Section[] {
  const messages = useFeedState((view) => view.messages);
  const previous = useRef<Section[]>([]);
  return useMemo(() => {
    const known = new Map(previous.current.map((section) => [section.turnId, section]));
    previous.current = layOut(messages).map((section) => replaceEqualDeep(known.get(section.turnId), section));
    return previous.current;
  }, [messages]);
}
