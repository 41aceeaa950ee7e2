import { upgradeWebSocket } from "@hono/node-server";
import type { Context } from "hono";
import { streamSSE } from "hono/streaming";
import type { WebSocket } from "ws";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { writerOf } from "./sse.ts";

interface Event {
  type: string;
  id?: unknown;
}

type Source = (signal: AbortSignal) => AsyncIterable<Event>;

/** Gets what a socket's client sends. If it throws, the socket is closed. */
type Receiver = (message: unknown) => void;

interface Client {
  /** Each resolves once the client has room for more. */
  send(event: Event): Promise<unknown> | undefined;
  ping(): Promise<unknown>;
  drop(): void;
  left: AbortSignal;
}

export function isSocket(c: Context): boolean {
  return c.req.header("upgrade")?.toLowerCase() === "websocket";
}

/** A browser allows a host six HTTP connections for all its tabs, and WebSockets do not count, so both are offered. */
export class EventStreams {
  private open = 0;

  async answer(c: Context, source: Source, receive?: Receiver): Promise<Response> {
    if (this.open >= limits.streams) {
      throw new Problem("too_many", `${limits.streams} event streams are open, which is the limit.`, "Close some.");
    }
    return isSocket(c) ? this.overWebSocket(c, source, receive) : this.overSse(c, source);
  }

  private overSse(c: Context, source: Source): Response {
    c.header("x-accel-buffering", "no");
    return streamSSE(c, (stream) => {
      const left = new AbortController();
      stream.onAbort(() => left.abort());
      const send = writerOf(stream, c.env?.outgoing);
      const ping: Client["ping"] = async () => send();
      const drop = (): void => {
        c.env?.outgoing?.destroy();
        stream.abort();
      };
      return this.relay(source, { send, ping, drop, left: left.signal });
    });
  }

  private overWebSocket(c: Context, source: Source, receive?: Receiver): Promise<Response> {
    const left = new AbortController();
    const serve = (socket: WebSocket): void => {
      const send: Client["send"] = (event) => new Promise((sent) => socket.send(JSON.stringify(event), sent));
      const client = {
        send,
        ping: async () => send({ type: "ping" }),
        drop: () => socket.terminate(),
        left: left.signal,
      };
      socket.on("message", (data) => {
        try {
          receive?.(JSON.parse(String(data)));
        } catch {
          socket.close(1007, "That message is not understood.");
        }
      });
      this.relay(source, client).then(
        () => socket.close(),
        // The client reconnects, and its next request gets the error as a problem document.
        () => socket.close(1011),
      );
    };
    return upgradeWebSocket(c, { onOpen: (_, { raw }) => serve(raw as WebSocket), onClose: () => left.abort() });
  }

  /** Each event is awaited, so a slow client holds its source back rather than filling a buffer. A dead one is dropped. */
  private async relay(source: Source, { send, ping, drop, left }: Client): Promise<void> {
    let tookAt = Date.now();
    const noteTaken = (): void => {
      tookAt = Date.now();
    };
    const check = (): unknown => (Date.now() - tookAt > limits.silentStreamMs ? drop() : ping().then(noteTaken));
    const checking = setInterval(check, limits.keepAliveMs).unref();
    this.open++;
    try {
      for await (const event of source(left)) {
        const sending = send(event);
        if (sending) await sending.then(noteTaken);
      }
    } finally {
      this.open--;
      clearInterval(checking);
    }
  }
}
