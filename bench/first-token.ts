import { join } from "node:path";
import { PassThrough } from "node:stream";
import { query } from "@anthropic-ai/claude-agent-sdk/core";
import { eventsOf } from "../src/cli/events.ts";
import { createClient } from "../src/server/client.ts";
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

async function overHttp(t): Promise<Side> {
  const { id } = await t.chat();
  const api = createClient({ url: t.url, token: t.token });
  const events = eventsOf(api, id, 0);
  return async (text) => {
    const start = performance.now();
    const sent = api.chats[":id"].turns
      .$post({ param: { id }, json: { text }, header: {} })
      .then((answer) => answer.text());
    let first = Number.NaN;
    for (let next = await events.next(); !next.value?.turn?.endedAt; next = await events.next()) {
      if (next.value?.type === "delta") first ||= performance.now() - start;
    }
    await sent;
    return first;
  };
}
