import type { Approval } from "../../chat/approval.ts";
import type { Notification } from "../../chat/notification.ts";
import type { Turn } from "../../chat/turn.ts";

/** What to say about a turn. The chat's title is added to `headline`. */
export interface News extends Pick<Notification, "kind" | "text"> {
  headline: string;
}

export interface ChatNews extends News {
  chatId: string;
  turnId: string;
  /** The request that it is about. The notice is current for as long as that is unanswered. */
  approvalId?: string;
  /** It is called just before sending. True drops the notification. */
  isToldElsewhere?(): Promise<boolean>;
}

export function newsOfEnd({
  status,
  origin,
  reply,
  error,
}: Pick<Turn, "status" | "origin" | "reply" | "error">): News | null {
  // The curator's page tells how it fared, and a host tells its own user.
  if (origin === "curator" || origin === "host") return null;
  if (error) {
    const headline = status === "stopped" ? "Stopped" : status === "interrupted" ? "Interrupted" : "Failed";
    return { kind: "turn_failed", headline, text: `${error.detail} ${error.remedy}` };
  }
  if (status !== "done") return null;
  return { kind: "turn_ended", headline: "Done", text: reply?.trim() || "The turn has ended." };
}

export function newsOfApproval({ request }: Approval): News {
  const news = { kind: "approval", headline: "Waiting for you" } as const;
  // A tool's input may hold a secret, and a notification passes through other people's servers.
  if (request.kind === "tool") return { ...news, text: `The agent wants to use ${request.tool}.` };
  if (request.kind === "plan") return { ...news, text: "The agent has a plan for you to approve." };
  if (request.kind === "trust") return { ...news, text: "Decide whether to trust the project's folder." };
  return { ...news, text: request.questions[0]?.question ?? "The agent has a question." };
}
