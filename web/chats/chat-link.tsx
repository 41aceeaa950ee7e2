import type { ReactNode } from "react";
import { Link } from "wouter";
import { isNotFound } from "../api/failure.ts";
import { useChat, useChats } from "../api/queries.ts";

interface ChatLinkProps {
  chatId: string;
  className: string;
  /** This replaces the link once the chat is erased. */
  ifErased: ReactNode;
  children: ReactNode;
}

/** The record that holds this link may outlive its chat. */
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
