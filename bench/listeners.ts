import assert from "node:assert/strict";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { startInstallation } from "../test/harness/installation.ts";
import { interleave, printRatios, type Samples, type Side } from "./ratios.ts";

const tokens = Array.from({ length: 20 }, (_, index) => `token-${index}-`);

/** How long each token of a reply takes to each listener, in a chat with 200 of them and in a chat with one. */
export async function benchListeners(): Promise<void> {
  const t = await startInstallation({ server: "child", api: { record: false } });
  t.api.use(() => ({ text: tokens.join(" "), chunkDelayMs: 20 }));
  const writtenAt: number[] = [];
  const noteWrites = ({ response }): void => {
    const write = response.write.bind(response);
    response.write = (frame: string, ...more: unknown[]) => {
      if (frame.includes("text_delta")) writtenAt.push(performance.now());
      return write(frame, ...more);
    };
  };
  subscribe("http.server.request.start", noteWrites);

  const sockets: Socket[] = [];
  const fromSend: Samples = { ours: [], theirs: [] };
  async function audience(size: number, firsts: number[]): Promise<Side> {
    const chat = await t.chat();
    const arrivals: number[][] = Array.from({ length: size }, () => []);
    for (const times of arrivals) sockets.push(await listen(t, chat, times));
    return async (round) => {
      for (const times of [writtenAt, ...arrivals]) times.length = 0;
      const start = performance.now();
      await t.say(chat, "Speak");
      for (const times of arrivals) assert.equal(times.length, tokens.length);
      if (round >= 0) firsts.push(...arrivals.map(([first]) => first - start));
      return arrivals.flatMap((times) => times.map((at, index) => at - writtenAt[index]));
    };
  }
  const sides = { ours: await audience(200, fromSend.ours), theirs: await audience(1, fromSend.theirs) };
  const fromModel = await interleave(sides, { rounds: 20, warmUps: 3, pauseMs: 100 });
  unsubscribe("http.server.request.start", noteWrites);
  for (const socket of sockets) socket.destroy();
  await t.close();
  printRatios("Tokens to many listeners", [
    ["a token from the model to 200 listeners", "one listener", fromModel],
    ["send to first token at 200 listeners", "one listener", fromSend],
  ]);
}

/** A bare socket, since all listeners share this one process and each would otherwise wait for the others' parsing. */
async function listen(t, { id }: { id: string }, times: number[]): Promise<Socket> {
  const { host, hostname, port } = new URL(t.url);
  const buffer = Buffer.alloc(16_384);
  const callback = (length: number): true => {
    const at = performance.now();
    for (const _ of buffer.toString("latin1", 0, length).matchAll(/"type":"delta"/g)) times.push(at);
    socket.emit("heard");
    return true;
  };
  const socket = connect({ host: hostname, port: Number(port), onread: { buffer, callback } });
  socket.write(`GET /api/chats/${id}/events HTTP/1.1\r\nhost: ${host}\r\nauthorization: Bearer ${t.token}\r\n\r\n`);
  await once(socket, "heard");
  return socket;
}
