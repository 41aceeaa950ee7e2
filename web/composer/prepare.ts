import { useEffect, useRef } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { api } from "../api/client.ts";

/** Has the chat's agent start while its prompt is being typed, and again after a change that needs another start. */
export function usePreparedAgent(chat: Chat | undefined, text: string, isRunning: boolean): void {
  const asked = useRef({ basis: "", at: 0 });
  // Each change to the chat is an event.
  const basis = `${chat?.id} ${chat?.lastEventId}`;
  const id = isRunning ? undefined : chat?.id;
  useEffect(() => {
    const isFresh = asked.current.basis === basis && Date.now() - asked.current.at < limits.prewarmedIdleMs / 4;
    if (!id || text === "" || isFresh || document.hidden) return;
    asked.current = { basis, at: Date.now() };
    // Only a hint: whatever is wrong, the send will say so.
    api.chats[":id"].prepare.$post({ param: { id } }).catch(() => {});
  }, [id, basis, text]);
}
