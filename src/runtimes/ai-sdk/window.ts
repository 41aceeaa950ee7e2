import { limits } from "../../chat/limits.ts";
import type { Model } from "../../chat/model.ts";
import { formatCount } from "../../wording/amounts.ts";
import { FailureError } from "../failure.ts";
import type { LoadedWindow, Request } from "./provider.ts";

const fileParts = new Set(["file", "file-data", "image-data"]);

export function estimateTokens({ prompt, tools }: Request, window?: LoadedWindow): number {
  let files = 0;
  const json = JSON.stringify([prompt, tools], function (this: { type?: string }, key: string, value: unknown) {
    // Neither encrypted reasoning nor a file's base64 is read as text.
    if (key === "providerOptions") return undefined;
    if (key !== "data" || !fileParts.has(this.type ?? "")) return value;
    files += 1;
    return undefined;
  });
  // Many open models take a token for each digit, and such a server would not say that the estimate was too low.
  const digits = window?.truncates ? json.replace(/\D+/g, "").length : 0;
  return Math.ceil((Buffer.byteLength(json) - digits) / limits.bytesPerToken) + digits + files * limits.fileTokens;
}

/** Gives the largest request that leaves room for a reply. */
export function maxRequestTokens({ contextTokens }: Model): number {
  return contextTokens - Math.min(limits.replyTokens, contextTokens * limits.replyShareOfWindow);
}

/**
 * Refuses a request that the server would cut. It also bounds the reply, since such a server makes room for a long one
 * by dropping history.
 */
export function fitted(request: Request, model: Model, window: LoadedWindow | undefined): Request {
  if (!window?.truncates) return request;
  const size = estimateTokens(request, window);
  if (window.tokens - size >= limits.leastReplyTokens) return { ...request, maxOutputTokens: window.tokens - size };
  const own = estimateTokens(withoutHistory(request), window);
  const detail =
    `${model.name} has a window of ${formatCount(window.tokens)} tokens there, which is too small for a reply to this ` +
    `request. The instructions and tools take about ${formatCount(own)}` +
    `${size > own ? `, and the messages ${formatCount(size - own)}` : ""}. It was not sent, since the server would cut it.`;
  throw new FailureError({ kind: "other", detail, remedy: `${window.remedy} Then retry, or choose another model.` });
}

export function withoutHistory(request: Request): Request {
  return { ...request, prompt: request.prompt.filter(({ role }) => role === "system") };
}
