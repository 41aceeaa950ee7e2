import { useEffect, useRef } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { api } from "../api/client.ts";

/** The session is prewarmed when the chat is opened, while the user types, and again after a change that invalidates it. */
export function usePreparedAgent(chat: Chat | undefined, text: string, isRunning: boolean): void {
  const asked = useRef({ basis: "", at: 0 });
  // Every change to the chat advances its event id.
  const basis = `${chat?.id} ${chat?.lastEventId}`;
  const id = isRunning ? undefined : chat?.id;
  useEffect(() => {
    const isFresh = asked.current.basis === basis && Date.now() - asked.current.at < limits.prewarmedIdleMs / 4;
    if (!id || text === "" || isFresh || document.hidden) return;
    asked.current = { basis, at: Date.now() };
    // A failure is ignored because the send will report the same problem.
    api.chats[":id"].prepare.$post({ param: { id }, query: {} }).catch(() => {});
  }, [id, basis, text]);

  const opened = chat?.id;
  useEffect(() => {
    const prepare = (id: string): unknown =>
      document.hidden ||
      asked.current.basis.startsWith(id) ||
      api.chats[":id"].prepare.$post({ param: { id }, query: { tentative: "true" } }).catch(() => {});
    const timer = opened && setTimeout(prepare, limits.openedChatMs, opened);
    return () => clearTimeout(timer);
  }, [opened]);
}
