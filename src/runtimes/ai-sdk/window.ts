import { limits } from "../../chat/limits.ts";
import type { Model } from "../../chat/model.ts";
import type { Request } from "./provider.ts";

const fileParts = new Set(["file", "file-data", "image-data"]);

export function estimateTokens({ prompt, tools }: Request): number {
  let files = 0;
  const json = JSON.stringify([prompt, tools], function (this: { type?: string }, key: string, value: unknown) {
    // Neither encrypted reasoning nor a file's base64 is read as text.
    if (key === "providerOptions") return undefined;
    if (key !== "data" || !fileParts.has(this.type ?? "")) return value;
    files += 1;
    return undefined;
  });
  return Math.ceil(Buffer.byteLength(json) / limits.bytesPerToken) + files * limits.fileTokens;
}

/** The largest request that leaves room for a reply. */
export function roomOf({ contextTokens }: Model): number {
  return contextTokens - Math.min(limits.replyTokens, contextTokens * limits.replyShareOfWindow);
}
