import type { Chat } from "../chat/chat.ts";
import type { Family, Relative } from "../chat/self-driving.ts";

/** Returns a chat's children, their children, and so on. */
export function descendantsOf({ chats }: Family, chatId: string): Relative[] {
  const line = new Set<string | null>([chatId]);
  return chats.filter(({ id, parentId }) => line.has(parentId) && line.add(id));
}

export function isAtWork({ status }: Pick<Chat, "status">): boolean {
  return status === "running" || status === "waiting";
}
