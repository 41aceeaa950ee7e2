import { type CachePoint, FIVE_MINUTES } from "./prompt-cache.ts";
import { promptBytes } from "./tokens.ts";

/** OpenAI sends media as data URLs, Gemini as the `data` of an `inlineData` part. */
const BASE64_MEDIA = /(?<=;base64,|"data":")[A-Za-z0-9+/=]+/g;

/** OpenAI and Gemini cache without being asked, which is the same as a mark on every message. */
export function automaticCachePoints(preamble: unknown[], messages: unknown[], ttlMs = FIVE_MINUTES): CachePoint[] {
  return [...preamble.filter((part) => part !== undefined && part !== null), ...messages].map((part) => {
    const json = JSON.stringify(part);
    return { identity: json, bytes: promptBytes(json, json.match(BASE64_MEDIA) ?? []), ttlMs };
  });
}
