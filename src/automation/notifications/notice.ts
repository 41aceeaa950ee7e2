import type { Approval } from "../../chat/approval.ts";
import type { Notification } from "../../chat/notification.ts";
import type { Turn } from "../../chat/turn.ts";

/** What to say about a turn. The chat's title is added to `headline`. */
export interface Notice extends Pick<Notification, "kind" | "text"> {
  headline: string;
}

export interface ChatNotice extends Notice {
  chatId: string;
  turnId: string;
  /** The request that it is about. The notice is current for as long as that is unanswered. */
  approvalId?: string;
  /** It is called just before sending. True drops the notification. */
  isSentElsewhere?(): Promise<boolean>;
}

export function noticeOfEnd({
  status,
  origin,
  reply,
  error,
}: Pick<Turn, "status" | "origin" | "reply" | "error">): Notice | null {
  // The curator's page tells how it fared, and a host tells its own user.
  if (origin === "curator" || origin === "host") return null;
  if (error) {
    const headline = status === "stopped" ? "Stopped" : status === "interrupted" ? "Interrupted" : "Failed";
    return { kind: "turn_failed", headline, text: `${error.detail} ${error.remedy}` };
  }
  if (status !== "done") return null;
  return { kind: "turn_ended", headline: "Done", text: reply?.trim() || "The turn has ended." };
}

export function noticeOfApproval({ request }: Approval): Notice {
  const notice = { kind: "approval", headline: "Waiting for you" } as const;
  // A tool's input may hold a secret, and a notification passes through other people's servers.
  if (request.kind === "tool") return { ...notice, text: `The agent wants to use ${request.tool}.` };
  if (request.kind === "plan") return { ...notice, text: "The agent has a plan for you to approve." };
  if (request.kind === "trust") return { ...notice, text: "Decide whether to trust the project's folder." };
  return { ...notice, text: request.questions[0]?.question ?? "The agent has a question." };
}
