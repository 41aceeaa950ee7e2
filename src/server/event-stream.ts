import { upgradeWebSocket } from "@hono/node-server";
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { WebSocket } from "ws";
import { limits } from "../chat/limits.ts";

type Source = (signal: AbortSignal) => AsyncIterable<{ type: string; id?: number }>;

/**
 * A browser allows a host six HTTP connections for all its tabs, and WebSockets do not count, so both are offered.
 * Each event is awaited, so a slow client holds its source back rather than filling a buffer.
 */
export async function streamEvents(c: Context, source: Source): Promise<Response> {
  return c.req.header("upgrade")?.toLowerCase() === "websocket" ? overWebSocket(c, source) : overSse(c, source);
}

function overSse(c: Context, source: Source): Response {
  c.header("x-accel-buffering", "no");
  return streamSSE(c, async (stream) => {
    const left = new AbortController();
    stream.onAbort(() => left.abort());
    const ping = (): Promise<unknown> => stream.write(": ping\n\n");
    const pinging = setInterval(ping, limits.keepAliveMs).unref();
    try {
      // Sends the headers, which a client of a quiet chat is waiting for.
      void ping();
      for await (const event of source(left.signal))
        await stream.writeSSE({ id: event.id?.toString(), data: JSON.stringify(event) });
    } finally {
      clearInterval(pinging);
    }
  });
}

function overWebSocket(c: Context, source: Source): Promise<Response> {
  const left = new AbortController();
  async function relay(socket: WebSocket): Promise<void> {
    const send = (event: object): Promise<unknown> => new Promise((sent) => socket.send(JSON.stringify(event), sent));
    const pinging = setInterval(() => send({ type: "ping" }), limits.keepAliveMs).unref();
    try {
      for await (const event of source(left.signal)) await send(event);
      socket.close();
    } catch {
      // The client reconnects, and its next request gets the error as a problem document.
      socket.close(1011);
    } finally {
      clearInterval(pinging);
    }
  }
  return upgradeWebSocket(c, { onOpen: (_, { raw }) => void relay(raw as WebSocket), onClose: () => left.abort() });
}
