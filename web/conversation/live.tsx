import { lazy, memo, type ReactNode, Suspense } from "react";
import type { Draft } from "../../src/chat/event.ts";
import { useIsLost } from "../api/live-lists.ts";
import { Activity } from "../chats/status-mark.tsx";
import { useFeedState } from "../feed/context.tsx";
import { runningTurnOf } from "../feed/state.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { useNow } from "../ui/clock.ts";
import { formatDuration } from "../ui/format.ts";
import { Thinking } from "./notes.tsx";

const RetryNotice = lazy(() => import("./retry-notice.tsx"));

/** This is the only component that a streamed token renders. */
export function Drafts(): ReactNode {
  const drafts = useFeedState((feed) => feed.drafts);
  return (
    // `aria-busy` makes a screen reader wait for the whole message instead of reading each token.
    <div aria-busy={drafts.length > 0}>
      {drafts.map((draft) => (
        <DraftView key={draft.id} draft={draft} />
      ))}
    </div>
  );
}

const DraftView = memo(function DraftView({ draft }: { draft: Draft }): ReactNode {
  if (draft.kind === "thinking") return <Thinking isStreaming text={draft.text} />;
  return (
    <div className="my-2.5">
      <Markdown text={draft.text} />
    </div>
  );
});

export function Working(): ReactNode {
  const startedAt = useFeedState((feed) => feed.approvals.length === 0 && runningTurnOf(feed)?.startedAt);
  const retry = useFeedState((feed) => runningTurnOf(feed)?.retry);
  const isLost = useIsLost();
  if (retry && !isLost)
    return (
      <Suspense>
        <RetryNotice retry={retry} />
      </Suspense>
    );
  return (
    startedAt && (
      <p className="mt-1 flex h-6 items-center gap-2 text-xs text-muted pointer-coarse:h-8">
        <Activity label="Working" /> {isLost ? "State unknown until the server is back" : <Elapsed since={startedAt} />}
      </p>
    )
  );
}

function Elapsed({ since }: { since: string }): ReactNode {
  const ms = useNow(1000) - Date.parse(since);
  return (
    <span aria-hidden className="tabular-nums">
      Working{ms >= 1000 && ` · ${formatDuration(ms)}`}
    </span>
  );
}
