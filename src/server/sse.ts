import type { ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { setImmediate } from "node:timers/promises";
import type { SSEStreamingApi } from "hono/streaming";

/** Gives a promise only when the client has no room for more. With no event it pings. */
type Write = (event?: { id?: unknown }) => Promise<unknown> | undefined;

/** JSON holds no line break, so the data is one line. Only a number is an event's id: a string is a tool call's. */
function frameOf(event?: { id?: unknown }): string {
  if (!event) return ": ping\n\n";
  return `data: ${JSON.stringify(event)}\n${typeof event.id === "number" ? `id: ${event.id}\n` : ""}\n`;
}

/** A chat's listeners get an event one after another, so its bytes are made once for all of them. */
let last: { event?: object; chunk: Buffer } | undefined;

function chunkOf(event?: { id?: unknown }): Buffer {
  if (!last || last.event !== event) {
    const frame = frameOf(event);
    last = { event, chunk: Buffer.from(`${Buffer.byteLength(frame).toString(16)}\r\n${frame}\r\n`) };
  }
  return last.chunk;
}

/**
 * Writes HTTP chunks straight to the socket where there is one, since the way through two web streams and the response
 * costs several times as much for each token and listener. The headers, which middleware adds to, go the usual way.
 */
export function writerOf(stream: SSEStreamingApi, response: ServerResponse | undefined): Write {
  // A client of a quiet chat is waiting for the headers.
  const greeted = stream.write(frameOf());
  response?.once("close", () => stream.abort());
  const viaStream: Write = (event) => stream.write(frameOf(event));
  let write: Write | undefined;
  const settled = greeted
    .then(() => setImmediate())
    .then(() => {
      const socket = response?.headersSent && response.chunkedEncoding && response.socket;
      write = socket ? writerTo(socket) : viaStream;
      return write;
    });
  return (event) => (write ? write(event) : settled.then((chosen) => chosen(event)));
}

function writerTo(socket: Socket): Write {
  let wroteAt = 0;
  return (event) => {
    if (!socket.writable) return undefined;
    // The first event of a burst goes at once, and the rest together.
    const at = performance.now();
    if (at - wroteAt < 1 && !socket.writableCorked) {
      socket.cork();
      process.nextTick(() => socket.uncork());
    }
    wroteAt = at;
    return socket.write(chunkOf(event)) ? undefined : drained(socket);
  };
}

function drained(socket: Socket): Promise<void> {
  return new Promise((resolve) => {
    const goOn = (): void => {
      socket.off("drain", goOn).off("close", goOn);
      resolve();
    };
    socket.on("drain", goOn).on("close", goOn);
  });
}
