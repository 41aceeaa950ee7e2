import type { LanguageModelV3Prompt } from "@ai-sdk/provider";

/** These options tell the asked model's own replies from those of a visit. No package sends them on. */
export const ownReply = { throughline: { isOwnReply: true } };

/** Counts the replies that other models have given since the asked model's last, if it has given any. */
export function repliesSinceOwn(prompt: LanguageModelV3Prompt): number {
  const replies = prompt.filter(({ role }) => role === "assistant").reverse();
  return Math.max(
    0,
    replies.findIndex(({ providerOptions }) => providerOptions?.throughline?.isOwnReply),
  );
}

interface Message {
  role: string;
  content: string | { type: string }[] | null;
}

/**
 * Asks OpenRouter to cache a request to Claude, which caches only up to a mark. The marks are on the system prompt, on
 * the last message, and on the end of its own last request, which may lie further back than Claude looks by itself.
 */
export function withCacheMarks(body: { messages?: Message[]; tools?: unknown }, foreignReplies: number): object {
  const { messages = [], tools } = body;
  // Writing to the cache costs extra, and nothing follows a lone question such as the request for a summary.
  if (messages.length === 1 && !tools) return body;
  const replies = messages.flatMap(({ role }, at) => (role === "assistant" ? at : []));
  const marked = [0, (replies.at(-1 - foreignReplies) ?? 0) - 1, messages.length - 1];
  return { ...body, messages: messages.map((message, at) => inParts(message, marked.includes(at))) };
}

/**
 * A mark goes on a text part, also in a tool's result: one on that message itself has made OpenRouter hang
 * (NousResearch/hermes-agent#2391, earendil-works/pi#6941). Unmarked messages get parts too, so that they stay the same
 * when a mark moves on.
 */
function inParts(message: Message, isMarked: boolean): Message {
  const { role, content } = message;
  if (role === "assistant" || !content || (typeof content === "string" && !content.trim())) return message;
  const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
  const last = isMarked ? parts.findLast(({ type }) => type === "text") : undefined;
  const mark = { cache_control: { type: "ephemeral" } };
  return { ...message, content: parts.map((part) => (part === last ? { ...part, ...mark } : part)) };
}
