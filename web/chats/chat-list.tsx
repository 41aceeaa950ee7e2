import { clsx } from "clsx";
import { Star } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { useProjects } from "../api/queries.ts";
import { nameOf } from "../projects/name.ts";
import { Button } from "../ui/button.tsx";
import { useNow } from "../ui/clock.ts";
import { formatAge, formatMoment } from "../ui/format.ts";
import { restoreChat } from "./actions.ts";
import { ChatMenu } from "./chat-menu.tsx";
import { ChatTitle } from "./chat-title.tsx";
import { EraseChat } from "./empty-trash.tsx";
import { StatusMark } from "./status-mark.tsx";

interface ChatListProps {
  chats: Chat[];
  hidesProject?: boolean;
  renderDetail?: (chat: Chat) => ReactNode;
}

export function ChatList({ chats, hidesProject, renderDetail }: ChatListProps): ReactNode {
  const [count, setCount] = useState<number>(limits.defaultPageItems);
  const projects = useProjects().data ?? [];
  const projectNames = new Map(projects.map((project) => [project.id, nameOf(project, projects)]));
  const now = useNow(60_000);
  return (
    <div className="space-y-2">
      <ul className="card divide-y overflow-hidden">
        {chats.slice(0, count).map((chat) => (
          <li key={chat.id}>
            <div className="flex flex-wrap items-center justify-end gap-x-2 pr-2 hover:bg-panel">
              <Link
                href={`/chats/${chat.id}`}
                className={clsx(
                  "flex h-10 min-w-0 flex-1 items-center gap-2.5 pl-3 -outline-offset-2",
                  // Beside two buttons, a phone would show only the first letters of the title.
                  chat.trashedAt && "max-sm:basis-full",
                )}
              >
                <StatusMark chat={chat} />
                <ChatTitle chat={chat} />
                {chat.starred && <Star role="img" aria-label="Starred" className="size-3 fill-current text-warn" />}
                <span className="ml-auto max-w-1/4 shrink-0 truncate text-xs text-muted">
                  {!hidesProject && projectNames.get(chat.projectId)}
                </span>
                <time
                  dateTime={chat.updatedAt}
                  title={formatMoment(chat.updatedAt)}
                  className="shrink-0 text-right text-xs text-muted sm:w-14"
                >
                  {formatAge(chat.updatedAt, now)}
                </time>
              </Link>
              {chat.trashedAt ? (
                <>
                  <Button look="quiet" onClick={() => restoreChat(chat)}>
                    Restore
                  </Button>
                  <EraseChat chat={chat} />
                </>
              ) : (
                <ChatMenu inList chat={chat} />
              )}
            </div>
            {renderDetail?.(chat)}
          </li>
        ))}
      </ul>
      {chats.length > count && <Button onClick={() => setCount(count + limits.pageItems)}>Show more</Button>}
    </div>
  );
}
