import { useEffect } from "react";
import { limits } from "../../src/chat/limits.ts";
import { api } from "../api/client.ts";

/** A chat sends no notifications while its tab is visible. */
export function usePresence(id: string): void {
  useEffect(() => {
    const viewer = Math.random().toString(36);
    // `keepalive` lets the last request finish while the tab closes.
    const say = (looking: boolean): void =>
      void api.chats[":id"].presence
        .$post({ param: { id }, json: { viewer, looking } }, { init: { keepalive: true } })
        .catch(() => {});
    const report = (): void => say(!document.hidden);
    const leave = (): void => say(false);
    const repeating = setInterval(() => document.hidden || report(), limits.presenceEveryMs);
    document.addEventListener("visibilitychange", report);
    addEventListener("pagehide", leave);
    report();
    return () => {
      clearInterval(repeating);
      document.removeEventListener("visibilitychange", report);
      removeEventListener("pagehide", leave);
      leave();
    };
  }, [id]);
}
