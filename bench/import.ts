import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { eventsOf } from "../src/cli/events.ts";
import { createClient } from "../src/server/client.ts";
import { builtCli } from "../test/harness/cli.ts";
import { startInstallation } from "../test/harness/installation.ts";
import { realTranscripts } from "../test/history/transcripts.ts";
import { median, percentile, printTable } from "./figures.ts";
import { makeUpHistory } from "./made-up-history.ts";

const rounds = 3;
const server = { server: "child", cli: builtCli, api: { record: false } };

/** An import into a new server, with its search index, beside a bare read and `JSON.parse` of the same lines. */
export async function benchImport(): Promise<void> {
  const scratch = await startInstallation({ server: "none" });
  const madeUp = (chats: number, shape: "tools" | "talk"): string => {
    const folder = scratch.folder();
    makeUpHistory(folder, chats, shape);
    return folder;
  };
  const large = madeUp(2000, "tools");
  const histories: [string, string][] = [
    ["real transcripts", realTranscripts],
    ["200 made-up chats with tools", madeUp(200, "tools")],
    ["2,000 of them", large],
    ["200 made-up chats of short messages", madeUp(200, "talk")],
  ];
  const rows = [];
  for (const [name, folder] of histories) if (existsSync(folder)) rows.push([name, ...(await measure(folder))]);
  const head = ["history", "size", "bare", "import", "ratio", "database ÷ size", "server's peak memory"];
  printTable(`Import, median of ${rounds}`, head, rows);
  await benchFirstTokenMeanwhile(large);
  await scratch.close();
}

async function measure(folder: string): Promise<string[]> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"));
  const files = names.map((name) => join(folder, name));
  const bytes = files.reduce((sum, file) => sum + statSync(file).size, 0);
  const [bare, ours]: [number[], number[]] = [[], []];
  let [stored, memory] = [0, ""];
  for (let round = 0; round < rounds; round++) {
    const t = await startInstallation(server);
    let start = performance.now();
    for (const file of files) for (const line of readFileSync(file, "utf8").split("\n")) if (line) JSON.parse(line);
    bare.push(performance.now() - start);

    start = performance.now();
    const { id } = await t.post("/api/imports", { path: folder });
    while ((await t.get(`/api/imports/${id}?wait=60`)).status === "running");
    ours.push(performance.now() - start);
    memory = peakMemoryOf(t.pid);
    await t.stop();
    stored = statSync(join(t.dataFolder, "throughline.db")).size;
    await t.close();
  }
  const times = [median(bare), median(ours)].map((ms) => `${(ms / 1000).toFixed(2)} s`);
  return [
    `${(bytes / 1e6).toFixed(0)} MB`,
    ...times,
    (median(ours) / median(bare)).toFixed(1),
    (stored / bytes).toFixed(1),
    memory,
  ];
}

function peakMemoryOf(pid: number): string {
  const status = `/proc/${pid}/status`;
  const kibibytes = existsSync(status) && /VmHWM:\s*(\d+)/.exec(readFileSync(status, "utf8"))?.[1];
  return kibibytes ? `${Math.round(Number(kibibytes) / 1024)} MB` : "not measured";
}

/** A warm chat's first token before an import, during it and after it. */
async function benchFirstTokenMeanwhile(folder: string): Promise<void> {
  const t = await startInstallation(server);
  const chat = await t.chat();
  const events = eventsOf(createClient({ url: t.url, token: t.token }), chat.id, 0);
  async function firstTokens(count: number, goOn = async () => true): Promise<number[]> {
    const times: number[] = [];
    while (times.length < count && (await goOn())) {
      await delay(150);
      const start = performance.now();
      const sent = t.send(chat, "Hello");
      let first = Number.NaN;
      for (let next = await events.next(); !next.value?.turn?.endedAt; next = await events.next()) {
        if (next.value?.type === "delta") first ||= performance.now() - start;
      }
      await sent;
      times.push(first);
    }
    return times;
  }
  await firstTokens(20);
  const before = await firstTokens(30);
  const { id } = await t.post("/api/imports", { path: folder });
  const busy = await firstTokens(60, async () => (await t.get("/api/imports")).items[0].status === "running");
  await t.post(`/api/imports/${id}/cancel`);
  const idle = [...before, ...(await firstTokens(30))];
  await t.close();
  const rows = Object.entries({ median: 0.5, p95: 0.95 }).map(([name, share]) => {
    const [during, otherwise] = [percentile(busy, share), percentile(idle, share)];
    return [name, `${during.toFixed(1)} ms`, `${otherwise.toFixed(1)} ms`, (during / otherwise).toFixed(2)];
  });
  printTable(`First token while an import runs, ${busy.length} turns`, ["", "importing", "idle", "ratio"], rows);
}
