import { useQuery } from "@tanstack/react-query";
import { ChevronDown, ChevronUp, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { ChatMatches } from "../../src/chat/search.ts";
import { formatCount } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat } from "../api/queries.ts";
import { useFeed } from "../feed/context.tsx";
import { IconButton } from "../ui/button.tsx";
import { isComposing } from "../ui/keys.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { showError } from "../ui/toasts.tsx";

export function FindBar({ outline }: { outline: ReactNode }): ReactNode {
  const feed = useFeed();
  const field = useRef<HTMLInputElement>(null);
  const [opener] = useState(document.activeElement);
  const [typed, setTyped] = useState("");
  const phrase = useSettledText(typed.trim());
  const chat = useChat(feed.chatId).data;
  const { data, error, refetch } = useQuery({
    queryKey: ["find", feed.chatId, phrase, chat?.status, chat?.updatedAt],
    queryFn: ({ signal }) =>
      unwrap(api.chats[":id"].find.$get({ param: { id: feed.chatId }, query: { q: phrase } }, { init: { signal } })),
    enabled: phrase !== "",
    placeholderData: (previous, query) => (query?.queryKey[2] === phrase ? previous : undefined),
    gcTime: 0,
  });
  const total = data?.items.reduce((sum, { count }) => sum + count, 0) ?? 0;

  // The search starts at the newest match, and keeps its place when a running turn adds more.
  const [chosen, setChosen] = useState<{ phrase: string; place: number }>();
  if (total > 0 && chosen?.phrase !== phrase) setChosen({ phrase, place: total - 1 });
  const place = Math.min(chosen?.place ?? 0, total - 1);
  const { entryId, block, index = 0, count = 0 } = (chosen?.phrase === phrase && matchAt(data, place)) || {};
  useEffect(() => {
    if (entryId && chosen)
      feed.seek({ entryId, block, match: { phrase: chosen.phrase, index, count } }).catch(showError);
    return () => feed.unmark();
  }, [feed, chosen, entryId, block, index, count]);
  useLayoutEffect(() => field.current?.focus(), []);

  const step = (by: 1 | -1): void => {
    if (total > 0 && phrase === typed.trim()) setChosen({ phrase, place: (place + by + total) % total });
  };
  const close = (): void => {
    feed.view.setState({ isFinding: false });
    if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    // The outline's keys come here through its portal.
    if (isComposing(event) || !event.currentTarget.contains(event.target as Node)) return;
    if (event.key === "Escape") close();
    else if (event.key === "Enter" && event.target === field.current) step(event.shiftKey ? -1 : 1);
  };
  const tally = `${formatCount(place + 1)} of ${formatCount(total)}${data?.hasMore ? "+" : ""}`;
  return (
    <search data-find aria-label="In the chat" className="border-b bg-panel" onKeyDown={onKeyDown}>
      <div className="column flex items-center py-1.5 max-sm:pr-1.5 max-sm:pl-3 sm:gap-1">
        <div className="field flex items-center gap-2 py-0 outline-accent -outline-offset-1 focus-within:outline-2">
          <input
            ref={field}
            type="search"
            aria-label="Find in the chat"
            placeholder="Find in the chat"
            enterKeyHint="search"
            maxLength={limits.queryChars}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
            className="w-0 flex-1 self-stretch outline-none [&::-webkit-search-cancel-button]:hidden"
          />
          <span role="status" className="shrink-0 text-xs text-muted tabular-nums">
            {data && (total > 0 ? tally : "No matches")}
          </span>
        </div>
        <IconButton icon={ChevronUp} label="Previous match" data-repeats disabled={!total} onClick={() => step(-1)} />
        <IconButton icon={ChevronDown} label="Next match" data-repeats disabled={!total} onClick={() => step(1)} />
        {outline}
        <IconButton icon={X} label="Close find" onClick={close} />
      </div>
      {error && (
        <div className="column pb-2">
          <ErrorNotice error={error} retry={refetch} />
        </div>
      )}
    </search>
  );
}

/** Places are numbered through all blocks, and `index` is the place within its own. */
function matchAt(
  matches: ChatMatches | undefined,
  place: number,
): (ChatMatches["items"][0] & { index: number }) | null {
  let index = place;
  for (const item of matches?.items ?? []) {
    if (index < item.count) return { ...item, index };
    index -= item.count;
  }
  return null;
}

function useSettledText(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), limits.findPauseMs);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
