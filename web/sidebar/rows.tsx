import { clsx } from "clsx";
import { type ComponentProps, memo, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { closeOverlay } from "../app/overlay.ts";
import { titleOf } from "../chats/actions.ts";
import { ChatMenu } from "../chats/chat-menu.tsx";
import { ChatTitle } from "../chats/chat-title.tsx";
import { StatusMark } from "../chats/status-mark.tsx";
import { BranchLine } from "../worktree/branch-line.tsx";

export const rowClass =
  "flex h-7.5 w-full min-w-0 items-center gap-2 rounded-md px-2 hover:bg-fill aria-[current]:bg-fill";

export function NavLink(
  props: Pick<ComponentProps<"a">, "className" | "title" | "children"> & { href: string },
): ReactNode {
  const [path] = useLocation();
  const isCurrent = path === props.href || path.startsWith(`${props.href}/`);
  return <Link {...props} aria-current={isCurrent ? "page" : undefined} onClick={closeOverlay} />;
}

export const ChatRow = memo(function ChatRow({ chat }: { chat: Chat }): ReactNode {
  return (
    <li className="group relative">
      <NavLink
        href={`/chats/${chat.id}`}
        title={titleOf(chat)}
        className={clsx(
          rowClass,
          chat.checkout && "h-auto! py-1",
          "group-focus-within:pr-8 group-hover:pr-8 group-has-aria-expanded:pr-8 [@media(hover:none)]:pr-11",
        )}
      >
        <StatusMark chat={chat} />
        <span className="min-w-0">
          <ChatTitle chat={chat} />
          {chat.checkout && <BranchLine checkout={chat.checkout} />}
        </span>
      </NavLink>
      <span className="on-hover absolute inset-y-0 right-1 pointer-coarse:right-0 flex items-center">
        <ChatMenu inList chat={chat} />
      </span>
    </li>
  );
});
