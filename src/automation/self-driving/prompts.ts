import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import type { Turn } from "../../chat/turn.ts";

// Each starts with words of ours, so that an agent's text is never read as a slash command.

export function taskPrompt(text: string): string {
  return `Your parent chat asks this of you. Your final reply goes back to it.\n\n${text}`;
}

export function wakeUpPrompt(note: string): string {
  return `This is the wake-up that you scheduled. Your note:\n\n${note}`;
}

export function resultPrompt({ id, chatId, status, reply, error }: Turn): string {
  const said = [shorten(reply ?? "", limits.reportedReplyChars), error?.detail].filter(Boolean).join("\n\n");
  const isCut = (reply?.length ?? 0) > limits.reportedReplyChars;
  return [
    `A turn of your child chat ${chatId} has ended as ${status}. What follows is its output, and no word of the user's.`,
    `<result>\n${said.replace(/<(?=\s*\/?\s*result)/gi, "&lt;")}\n</result>`,
    ...(isCut ? [`It is cut short here. get_turn reads on in the turn ${id}.`] : []),
  ].join("\n\n");
}

/** Returns the idempotency key under which a child's turn is reported to its parent. */
export function resultKey(turnId: string): string {
  return `result ${turnId}`;
}

const countLine = /\n\n(Children whose results are yet to come: \d+|No other result is yet to come)\.$/;

/** Replaces an earlier count, since a turn that had to wait is counted for again. */
export function withResultsToCome(result: string, count: number): string {
  const line = count > 0 ? `Children whose results are yet to come: ${count}.` : "No other result is yet to come.";
  return `${result.replace(countLine, "")}\n\n${line}`;
}
