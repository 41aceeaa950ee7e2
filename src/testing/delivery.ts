import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { ApiError, Format, Rendering } from "./format.ts";
import type { DetailedReply } from "./types.ts";

/** Clients discard what they have not yet read when a connection fails, so the content gets a head start. */
const DROP_DELAY_MS = 50;

const DEFAULT_MESSAGES: Record<number, string> = {
  400: "The request is invalid.",
  401: "Invalid API key.",
  402: "There is a problem with the billing of this account.",
  403: "This API key may not use the requested resource.",
  404: "The requested resource was not found.",
  413: "Request exceeds the maximum allowed number of bytes.",
  429: "This request would exceed the rate limit of your organization. Please try again later.",
  503: "Overloaded",
  504: "Request timed out.",
  529: "Overloaded",
};

export function scriptedError({ status, message, type }: NonNullable<DetailedReply["error"]>): ApiError {
  return { status, type, message: message ?? DEFAULT_MESSAGES[status] ?? "Internal server error" };
}

export function sendJson(
  response: ServerResponse,
  status: number,
  body: unknown,
  headers: Record<string, string> = {},
): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

export async function sendStream(
  response: ServerResponse,
  format: Format,
  { frames, ending }: Rendering,
  reply: DetailedReply,
): Promise<void> {
  response.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" }).flushHeaders();
  for (const [index, frame] of frames.entries()) {
    if (index > 0 && reply.chunkDelayMs) await pause(reply.chunkDelayMs);
    if (response.destroyed) return;
    response.write(frame);
  }
  if (reply.stall) return;
  if (reply.breakOff === "drop") return drop(response);
  if (reply.breakOff === "error") response.write(format.errorFrame(scriptedError(reply.error ?? { status: 529 })));
  response.end(reply.breakOff ? "" : ending.join(""));
}

export async function sendRaw(
  response: ServerResponse,
  { status = 200, contentType = "text/event-stream", body }: NonNullable<DetailedReply["raw"]>,
  chunkDelayMs = 0,
): Promise<void> {
  response.writeHead(status, { "content-type": contentType });
  for (const piece of [body].flat()) {
    response.write(piece);
    if (chunkDelayMs) await pause(chunkDelayMs);
  }
  response.end();
}

/** With no stream to cut, a fault strikes halfway through the body. */
export async function sendWhole(response: ServerResponse, { whole }: Rendering, reply: DetailedReply): Promise<void> {
  if (!reply.stall && !reply.breakOff) return sendJson(response, 200, whole);
  const json = JSON.stringify(whole);
  response.writeHead(200, { "content-type": "application/json" }).write(json.slice(0, json.length / 2));
  if (reply.stall) return;
  if (reply.breakOff === "drop") return drop(response);
  response.end();
}

async function drop(response: ServerResponse): Promise<void> {
  await new Promise((flushed) => response.write("\n", flushed));
  await pause(DROP_DELAY_MS);
  response.destroy();
}

/** A long pause must not keep the process alive after the server has closed. */
function pause(ms: number): Promise<void> {
  return sleep(ms, undefined, { ref: false });
}
