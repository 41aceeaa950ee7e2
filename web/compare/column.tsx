import { useMutation, useQuery } from "@tanstack/react-query";
import { CircleStop } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { ComparedTurn } from "../../src/chat/comparison.ts";
import type { Turn } from "../../src/chat/turn.ts";
import { describeCost } from "../../src/wording/cost.ts";
import { api, unwrap } from "../api/client.ts";
import { noteChat } from "../api/live-lists.ts";
import { useChat } from "../api/queries.ts";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { ChangeList } from "../changes/change-list.tsx";
import { useMarkRead } from "../chat/chat-page.tsx";
import { Items } from "../conversation/items.tsx";
import { Drafts, Working } from "../conversation/live.tsx";
import { useScrolling } from "../conversation/scrolling.ts";
import { layOut } from "../conversation/transcript.ts";
import { useFeedState } from "../feed/context.tsx";
import { isOpen } from "../feed/state.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { useDiff } from "../review/use-diff.ts";
import { Button, buttonClass, IconButton } from "../ui/button.tsx";
import { useNow } from "../ui/clock.ts";
import { formatDuration, formatModel } from "../ui/format.ts";
import { Notice } from "../ui/notice.tsx";
import SetupCard from "../worktree/setup-card.tsx";

const states: Record<Turn["status"], string> = {
  queued: "Waiting to start",
  running: "Working",
  done: "Done",
  failed: "Failed",
  stopped: "Stopped",
  interrupted: "Interrupted",
};

/** This shows one model's turn, and belongs inside its chat's FeedProvider. */
export function Column({
  item: { chatId, turnId, model },
  isKept,
}: {
  item: ComparedTurn;
  isKept: boolean;
}): ReactNode {
  const chat = useChat(chatId).data;
  useMarkRead(chat);
  const turn = useTurn(turnId);
  const approvals = useFeedState((view) => view.approvals);
  const { viewport } = useScrolling(undefined, false);
  const keep = useMutation({
    mutationFn: () => unwrap(api.chats[":id"].keep.$post({ param: { id: chatId } })),
    onSuccess(kept) {
      noteChat(kept);
      navigate(`/chats/${chatId}`);
    },
  });
  const stop = useMutation({ mutationFn: () => unwrap(api.turns[":id"].stop.$post({ param: { id: turnId } })) });
  const isLive = turn !== undefined && isOpen(turn);
  return (
    <section
      aria-label={formatModel(model)}
      className="relative flex min-w-full flex-1 basis-0 snap-start flex-col md:min-w-60"
    >
      <header className="border-b px-4 py-2">
        <h2 title={model} className="truncate font-semibold max-md:sr-only">
          {formatModel(model)} <span className="text-xs font-normal text-muted">{model.split("/")[0]}</span>
        </h2>
        <p className="min-h-4 text-xs text-muted tabular-nums">
          {turn && <Figures turn={turn} isAsking={approvals.length > 0} />}
        </p>
      </header>
      <div
        ref={viewport}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard.
        tabIndex={0}
        className="relative min-h-0 flex-1 overflow-x-hidden overflow-y-auto -outline-offset-2"
      >
        <div className="space-y-2 px-4 py-2">
          {chat?.checkout?.setup && chat.checkout.setup !== "done" && <SetupCard chat={chat} />}
          {turn && <Answer turn={turn} />}
          {turn?.error && <Notice tone="bad" detail={turn.error.detail} remedy={turn.error.remedy} />}
          {chat && turn?.startedAt && <Diff projectId={chat.projectId} turn={turn} />}
          {approvals.map((approval) => (
            <ApprovalCard key={approval.id} approval={approval} />
          ))}
        </div>
      </div>
      <footer className="flex flex-wrap items-center gap-1 border-t px-3 py-2">
        <Button
          look={turn?.status === "done" ? "primary" : "outline"}
          disabled={keep.isPending || isKept}
          onClick={() => keep.mutate()}
        >
          {isKept ? "Kept" : "Keep this one"}
        </Button>
        {isLive && <IconButton icon={CircleStop} label="Stop" onClick={() => stop.mutate()} />}
        <Link href={`/chats/${chatId}`} className={`${buttonClass("quiet")} ml-auto`}>
          Open
        </Link>
      </footer>
    </section>
  );
}

/** The feed lacks the turn once its chat has gone far beyond it. */
function useTurn(id: string): Turn | undefined {
  const followed = useFeedState((view) => view.turns[id]);
  const isLoaded = useFeedState((view) => view.isLoaded);
  const { data } = useQuery({
    queryKey: ["compared-turn", id],
    queryFn: () => unwrap(api.turns[":id"].$get({ param: { id }, query: {} })),
    enabled: isLoaded && !followed,
  });
  return followed ?? data;
}

function Figures({ turn, isAsking }: { turn: Turn; isAsking: boolean }): ReactNode {
  const { status, startedAt, endedAt, usage } = turn;
  const { estimatedCostUsd, planCostUsd } = usage;
  const now = useNow(1000);
  const time = startedAt && formatDuration(Math.max(0, (endedAt ? Date.parse(endedAt) : now) - Date.parse(startedAt)));
  const cost = estimatedCostUsd === null ? "price unknown" : describeCost({ estimatedCostUsd, planCostUsd });
  const hasCost = endedAt !== null || estimatedCostUsd !== 0;
  return [isAsking ? "Needs an answer" : states[status], time, hasCost && cost].filter(Boolean).join(" · ");
}

function Answer({ turn }: { turn: Turn }): ReactNode {
  const messages = useFeedState((view) => view.messages);
  const items = useMemo(() => {
    const all = layOut(messages.filter(({ turnId }) => turnId === turn.id))[0]?.items;
    // The prompt is shown once, above all columns.
    return all?.slice(all.findIndex(({ kind }) => kind === "prompt") + 1);
  }, [messages, turn.id]);
  const isLive = turn.status === "running";
  return (
    <div>
      {items ? <Items items={items} turnId={null} isLive={isLive} /> : turn.reply && <Markdown text={turn.reply} />}
      {isLive && <Drafts />}
      {isLive && turn.retry && <Working />}
    </div>
  );
}

function Diff({ projectId, turn }: { projectId: string; turn: Turn }): ReactNode {
  const lastId = useFeedState((view) => view.messages.at(-1)?.id);
  const { changes } = useDiff(
    { projectId, chatId: turn.chatId },
    { of: "turn", turnId: turn.id },
    `${turn.status} ${lastId}`,
  );
  if (changes?.files.length) return <ChangeList changes={changes} />;
  return changes && !isOpen(turn) && <p className="text-xs text-muted">No file changed.</p>;
}
