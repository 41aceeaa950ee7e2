import { useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { type ReactNode, useRef, useState } from "react";
import type { ComparedTurn } from "../../src/chat/comparison.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat } from "../api/queries.ts";
import { StatusMark } from "../chats/status-mark.tsx";
import { FeedProvider } from "../feed/context.tsx";
import { formatModel } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { TitleBar } from "../ui/page.tsx";
import { Column } from "./column.tsx";
import { useComparison } from "./use-comparison.ts";

export default function ComparePage({ id }: { id: string }): ReactNode {
  const { data: comparison, error, refetch } = useComparison(id);
  const strip = useRef<HTMLDivElement>(null);
  const [shown, setShown] = useState(0);
  const items = comparison?.items ?? [];
  return (
    <div className="flex min-h-0 flex-1 flex-col">
      <TitleBar title="Compare models" />
      {error && !comparison && (
        <div className="column py-6">
          <ErrorNotice error={error} retry={refetch} />
        </div>
      )}
      {items[0] && <SharedPrompt turnId={items[0].turnId} />}
      <nav aria-label="Models" className="flex gap-0.5 border-b p-1.5 empty:hidden md:hidden">
        {items.map((item, index) => (
          <Tab
            key={item.chatId}
            item={item}
            isCurrent={index === shown}
            show={() => strip.current?.children[index]?.scrollIntoView({ block: "nearest", inline: "start" })}
          />
        ))}
      </nav>
      <div
        ref={strip}
        className="flex min-h-0 flex-1 snap-x snap-mandatory divide-x overflow-x-auto"
        onScroll={({ currentTarget: box }) => setShown(Math.round(box.scrollLeft / box.clientWidth))}
      >
        {items.map((item) => (
          <FeedProvider key={item.chatId} chatId={item.chatId}>
            <Column item={item} isKept={comparison?.keptId === item.chatId} />
          </FeedProvider>
        ))}
      </div>
    </div>
  );
}

function SharedPrompt({ turnId }: { turnId: string }): ReactNode {
  const { data: turn } = useQuery({
    queryKey: ["compared-prompt", turnId],
    queryFn: () => unwrap(api.turns[":id"].$get({ param: { id: turnId }, query: {} })),
  });
  return (
    <div className="border-b bg-panel px-4 py-2.5">
      <p className="line-clamp-3 min-h-5 whitespace-pre-wrap wrap-anywhere">{turn?.prompts[0]?.text}</p>
    </div>
  );
}

function Tab({ item, isCurrent, show }: { item: ComparedTurn; isCurrent: boolean; show: () => void }): ReactNode {
  const chat = useChat(item.chatId).data;
  return (
    <button
      type="button"
      aria-current={isCurrent}
      className={clsx(
        "flex h-9 min-w-0 flex-1 items-center justify-center gap-1.5 rounded-md px-2 font-medium",
        isCurrent ? "bg-fill" : "text-muted",
      )}
      onClick={show}
    >
      <span className="truncate">{formatModel(item.model)}</span> {chat && <StatusMark chat={chat} />}
    </button>
  );
}
