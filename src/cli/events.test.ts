import { expect, test } from "vitest";
import { createClient } from "../server/client.ts";
import { eventsOf } from "./events.ts";

test("a stream that falls silent ends, and its connection is let go", async () => {
  let isCancelled = false;
  const body = new ReadableStream({
    start: (stream) => stream.enqueue(Buffer.from('data: {"type":"background"}\n\n')),
    cancel: () => (isCancelled = true),
  });
  const api = createClient({ url: "http://localhost", fetch: async () => new Response(body) });
  const seen = [];
  for await (const { type } of eventsOf(api, "chat", 0, { silentMs: 20 })) seen.push(type);
  expect([seen, isCancelled]).toEqual([["background"], true]);
});
