import { CircleAlert, CircleHelp, Hand, SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { useIsLost } from "../api/live-lists.ts";
import { Spinner } from "../ui/notice.tsx";

/** Each state has its own shape, so that colour is not the only cue. */
export function StatusMark({ chat }: { chat: Pick<Chat, "status" | "unread" | "followed"> }): ReactNode {
  return <span className="grid size-4 shrink-0 place-items-center">{markOf(chat)}</span>;
}

function markOf({ status, unread, followed }: Pick<Chat, "status" | "unread" | "followed">): ReactNode {
  if (status === "running") return <Activity label="Running" />;
  if (status === "waiting") return <Hand role="img" aria-label="Waiting for you" className="size-3.5 text-warn" />;
  if (followed?.running)
    return <SquareTerminal role="img" aria-label="Running in a terminal" className="size-3.5 text-accent" />;
  if (status === "failed") return <CircleAlert role="img" aria-label="Failed" className="size-3.5 text-bad" />;
  if (unread) return <span role="img" aria-label="Unread" className="size-2 rounded-full bg-accent" />;
  return <span className="size-1 rounded-full bg-edge" />;
}

/** Without a connection, the app cannot know whether the work is still running. */
export function Activity({ label }: { label: string }): ReactNode {
  if (useIsLost()) return <CircleHelp role="img" aria-label="State unknown" className="size-3.5 text-muted" />;
  return <Spinner label={label} />;
}

export function needsUser({ status, unread }: Chat): boolean {
  return status === "waiting" || (unread && status !== "running");
}
