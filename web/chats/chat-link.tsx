import type { ReactNode } from "react";
import { Link } from "wouter";
import { isNotFound } from "../api/failure.ts";
import { useChat, useChats } from "../api/queries.ts";

interface ChatLinkProps {
  chatId: string;
  className: string;
  /** Stands in the link's place once the chat is gone. */
  ifErased: ReactNode;
  children: ReactNode;
}

/** A link from a record that may outlive its chat. */
export function ChatLink({ chatId, className, ifErased, children }: ChatLinkProps): ReactNode {
  const listed = useChats().data;
  // Most chats are in the list, and need no request of their own.
  const { error } = useChat(listed?.every(({ id }) => id !== chatId) ? chatId : undefined);
  if (isNotFound(error)) return ifErased;
  return (
    <Link href={`/chats/${encodeURIComponent(chatId)}`} className={className}>
      {children}
    </Link>
  );
}
