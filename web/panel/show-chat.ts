import { navigate } from "wouter/use-browser-location";

/** Closes the panel where it covers the chat, so that the user sees what was sent. */
export function showChat(chatId: string): void {
  const log = document.querySelector("[role=log]");
  if (log && getComputedStyle(log).visibility === "hidden") navigate(`/chats/${chatId}`);
}
