import type { ServerResponse } from "node:http";
import { setImmediate } from "node:timers/promises";
import type { SSEStreamingApi } from "hono/streaming";

/** Gives a promise only when the client has no room for more. */
export type Write = (frame: string) => Promise<unknown> | undefined;

export const pingFrame = ": ping\n\n";

const frames = new WeakMap<object, string>();

/** Made once for all who follow a chat. JSON holds no line break, so the data is one line. */
export function frameOf(event: { id?: number }): string {
  let frame = frames.get(event);
  if (frame === undefined) {
    frame = `data: ${JSON.stringify(event)}\n${event.id === undefined ? "" : `id: ${event.id}\n`}\n`;
    frames.set(event, frame);
  }
  return frame;
}

/**
 * Writes straight to Node's response where there is one, since the way through two web streams costs several times as
 * much for each token and listener. Only the headers, which middleware may still add to, go the usual way.
 */
export function writerOf(stream: SSEStreamingApi, response: ServerResponse | undefined): Write {
  // A client of a quiet chat is waiting for the headers.
  const greeted = stream.write(pingFrame);
  if (!response) return (frame) => stream.write(frame);
  response.once("close", () => stream.abort());
  const write: Write = (frame) => {
    if (response.destroyed || response.writableEnded) return undefined;
    if (!response.headersSent) return greeted.then(() => setImmediate()).then(() => write(frame));
    return response.write(frame) ? undefined : drained(response);
  };
  return write;
}

function drained(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const goOn = (): void => {
      response.off("drain", goOn).off("close", goOn);
      resolve();
    };
    response.on("drain", goOn).on("close", goOn);
  });
}
