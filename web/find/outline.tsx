import { useQuery } from "@tanstack/react-query";
import { Command } from "cmdk";
import { type ReactNode, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import { formatCount } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { useFeed } from "../feed/context.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { matchWords, SearchList } from "../ui/search-list.tsx";
import { showError } from "../ui/toasts.tsx";

/** The newest prompt comes first, so that the list opens at what is nearest. A number finds the prompt that has it. */
export function Outline({ onClose }: { onClose: () => void }): ReactNode {
  const feed = useFeed();
  const [search, setSearch] = useState("");
  const [count, setCount] = useState<number>(limits.pageItems);
  const { data, error, refetch } = useQuery({
    queryKey: ["outline", feed.chatId],
    queryFn: () => unwrap(api.chats[":id"].outline.$get({ param: { id: feed.chatId }, query: {} })),
    gcTime: 0,
  });
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  const prompts = (data?.items ?? []).map((item, index) => ({ ...item, number: index + 1 })).reverse();
  const isNumbered = ({ number }: { number: number }): boolean => String(number) === search.trim();
  const matching = [
    ...prompts.filter(isNumbered),
    ...prompts.filter((prompt) => !isNumbered(prompt) && matchWords(search, prompt.text)),
  ];
  const jump = (entryId: string): void => {
    onClose();
    feed.seek({ entryId }).catch(showError);
  };
  return (
    <SearchList label="Go to a prompt" search={search} onSearch={setSearch}>
      {!data && (
        <Command.Item disabled className="option text-muted">
          Loading…
        </Command.Item>
      )}
      {matching.slice(0, count).map(({ entryId, number, text }) => (
        <Command.Item key={entryId} value={entryId} className="option" onSelect={() => jump(entryId)}>
          <span className="min-w-5 shrink-0 text-right text-xs text-muted tabular-nums">{formatCount(number)}</span>{" "}
          <span className="line-clamp-2 min-w-0 wrap-anywhere">{text || "An attachment"}</span>
        </Command.Item>
      ))}
      {matching.length > count && (
        <Command.Item value="more" className="option text-muted" onSelect={() => setCount(count + limits.pageItems)}>
          Show earlier prompts
        </Command.Item>
      )}
    </SearchList>
  );
}
