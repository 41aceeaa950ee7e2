import { once } from "node:events";
import { get, request } from "node:http";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { query } from "@anthropic-ai/claude-agent-sdk/core";
import { createParser } from "eventsource-parser";
import { startInstallation } from "../test/harness/installation.ts";
import { median, percentile, printTable } from "./figures.ts";

const warmUps = 30;
const rounds = 120;

/** Each side takes one turn, and gives the milliseconds to its first token. */
type Side = (prompt: string) => Promise<number>;

/** Send to first token on a warm chat, over HTTP, beside the bare SDK on a live process. The two take turns. */
export async function benchFirstToken(): Promise<void> {
  const t = await startInstallation({ server: "child", api: { record: false } });
  const bare = bareSdk(t);
  const sides = { bare: bare.side, ours: await overHttp(t) };
  const times = { bare: [] as number[], ours: [] as number[] };
  for (let round = -warmUps; round < rounds; round++) {
    for (const name of round % 2 ? (["bare", "ours"] as const) : (["ours", "bare"] as const)) {
      const time = await sides[name](`Turn ${round}`);
      if (round >= 0) times[name].push(time);
      // Each process tidies up after its turn, which must not fall into the other's time.
      await new Promise((resolve) => setTimeout(resolve, 120));
    }
  }
  bare.close();
  await t.close();
  const row = (name: string, of: (samples: number[]) => number): string[] => {
    const [ours, theirs] = [of(times.ours), of(times.bare)];
    return [name, `${ours.toFixed(1)} ms`, `${theirs.toFixed(1)} ms`, (ours / theirs).toFixed(2)];
  };
  const rows = [row("median", median), row("p95", (samples) => percentile(samples, 0.95))];
  printTable(
    `Send to first token on a warm chat, ${rounds} turns each`,
    ["", "Throughline", "bare SDK", "ratio"],
    rows,
  );
}

function bareSdk(t): { side: Side; close(): void } {
  const input = new PassThrough({ objectMode: true });
  const agent = query({
    prompt: input,
    options: {
      cwd: t.folder(),
      env: { ...t.env, CLAUDE_CONFIG_DIR: join(t.root, "bare") },
      model: "claude-sonnet-4-5",
      systemPrompt: { type: "preset", preset: "claude_code" },
      includePartialMessages: true,
      permissionMode: "default",
      canUseTool: async (_, updatedInput) => ({ behavior: "allow", updatedInput }),
    },
  });
  const side: Side = async (content) => {
    const start = performance.now();
    input.write({ type: "user", message: { role: "user", content }, parent_tool_use_id: null });
    let first = Number.NaN;
    for (let next = await agent.next(); next.value?.type !== "result"; next = await agent.next()) {
      if (next.value?.event?.delta?.type === "text_delta") first ||= performance.now() - start;
    }
    return first;
  };
  return { side, close: () => agent.close() };
}

/** With Node's plain client: the scripted API shares this process, so the work of `fetch` would delay the model too. */
async function overHttp(t): Promise<Side> {
  const { id } = await t.chat();
  const headers = { authorization: `Bearer ${t.token}`, "content-type": "application/json" };
  const events = new PassThrough({ objectMode: true });
  const parser = createParser({ onEvent: ({ data }) => events.write({ ...JSON.parse(data), at: performance.now() }) });
  const [stream] = await once(get(`${t.url}/api/chats/${id}/events`, { headers }), "response");
  stream
    .setEncoding("utf8")
    .on("data", parser.feed)
    .on("error", () => {});
  return async (text) => {
    const start = performance.now();
    const post = { method: "POST", headers };
    request(`${t.url}/api/chats/${id}/turns`, post, (answer) => answer.resume()).end(JSON.stringify({ text }));
    let first = Number.NaN;
    for await (const event of events.iterator({ destroyOnReturn: false })) {
      if (event.type === "delta") first ||= event.at - start;
      if (event.turn?.endedAt) break;
    }
    return first;
  };
}
