import { replaceEqualDeep } from "@tanstack/react-query";
import { ArrowDown, MessageSquareOff } from "lucide-react";
import { type ReactNode, useCallback, useEffect, useMemo, useRef } from "react";
import { Link } from "wouter";
import { isNotFound } from "../api/failure.ts";
import { useChat } from "../api/queries.ts";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { useRescue } from "../approvals/rescue.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { isOpen, shownOf, startsMidTurn } from "../feed/state.ts";
import { Find } from "../find/buttons.tsx";
import { useOutbox } from "../outbox/outbox.ts";
import { PendingSends } from "../outbox/pending-sends.tsx";
import { IconButton } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Drafts, Working } from "./live.tsx";
import { More } from "./more.tsx";
import { Queue } from "./queue.tsx";
import { Position, useScrolling } from "./scrolling.ts";
import { layOut, type Section } from "./transcript.ts";
import { TurnView } from "./turn.tsx";

/** `welcome` is shown while the chat is empty. */
export function Conversation({ welcome }: { welcome: ReactNode }): ReactNode {
  const feed = useFeed();
  const older = useFeedState((view) => shownOf(view).older);
  const excerptEnd = useFeedState((view) => view.excerpt?.messages.at(-1)?.id);
  const approvals = useFeedState((view) => view.approvals);
  const loadError = useFeedState((view) => view.loadError);
  const isErased = isNotFound(useChat(feed.chatId).error ?? loadError);
  const isBlank = useFeedState(
    (view) => view.isLoaded && view.messages.length === 0 && !Object.values(view.turns).some(isOpen),
  );
  const firstId = useFeedState((view) => shownOf(view).messages[0]?.id);
  const { viewport, position, isFollowing, follow: scrollToEnd } = useScrolling(firstId, excerptEnd !== undefined);
  const follow = useCallback((): void => {
    feed.showNewest();
    scrollToEnd();
  }, [feed, scrollToEnd]);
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
    <div className="relative flex min-h-0 flex-1 flex-col">
      <Find />
      <div
        ref={viewport}
        role="log"
        aria-label="Conversation"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard.
        tabIndex={0}
        className="relative min-h-0 flex-1 overflow-x-hidden overflow-y-auto -outline-offset-2 [scrollbar-gutter:stable_both-edges]"
      >
        <div className="column pb-6">
          {older !== null && <More key={older} side="earlier" viewport={viewport} />}
          {isBlank && !newestSend && welcome}
          <Position value={position}>
            <Turns />
          </Position>
          {excerptEnd ? (
            <More key={excerptEnd} side="later" viewport={viewport} />
          ) : (
            <>
              <Drafts />
              <Working />
            </>
          )}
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
      {(!isFollowing || excerptEnd) && (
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
  const isCut = useFeedState((view) => startsMidTurn(shownOf(view), view.turns));
  const isExcerpt = useFeedState((view) => view.excerpt !== null);
  const firstDisabled = sections.findIndex(({ turnId }) => turns[turnId]?.continuity?.kind === "disabled");
  return sections.map((section, index) => (
    <TurnView
      key={section.turnId}
      section={section}
      isLast={!isExcerpt && index === sections.length - 1}
      isCut={isCut && index === 0}
      previousModel={turns[sections[index - 1]?.turnId ?? ""]?.model}
      followsDisabled={firstDisabled >= 0 && index > firstDisabled}
    />
  ));
}

/** What a new message leaves unchanged keeps its identity, and so is not rendered again. */
function useSections(): Section[] {
  const messages = useFeedState((view) => shownOf(view).messages);
  const previous = useRef<Section[]>([]);
  return useMemo(() => {
    const known = new Map(previous.current.map((section) => [section.turnId, section]));
    previous.current = layOut(messages).map((section) => replaceEqualDeep(known.get(section.turnId), section));
    return previous.current;
  }, [messages]);
}
