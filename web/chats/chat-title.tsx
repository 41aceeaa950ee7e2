import { clsx } from "clsx";
import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { splitForkTitle } from "../../src/wording/distinct-names.ts";
import { titleOf } from "./actions.ts";

/** A long title is truncated before its "(fork 2)", because only that suffix tells forks apart. */
export function ChatTitle({ chat }: { chat: Chat }): ReactNode {
  const { stem, suffix } = splitForkTitle(titleOf(chat));
  return (
    <span className={clsx("flex min-w-0", chat.unread && "font-semibold")}>
      <span className="truncate">{stem}</span>
      {suffix && <span className="whitespace-pre">{suffix}</span>}
    </span>
  );
}
