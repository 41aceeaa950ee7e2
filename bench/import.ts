import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { eventsOf } from "../src/cli/events.ts";
import { createClient } from "../src/server/client.ts";
import { builtCli } from "../test/harness/cli.ts";
import { startInstallation } from "../test/harness/installation.ts";
import { realTranscripts } from "../test/history/transcripts.ts";
import { median, printTable } from "./figures.ts";
import { makeUpHistory } from "./made-up-history.ts";
import { comparison, comparisonHead, importAll } from "./side-by-side.ts";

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
    ["2,000 made-up chats with tools", large],
    ["200 made-up chats of short messages", madeUp(200, "talk")],
  ];
  const [times, sizes]: [string[][], string[][]] = [[], []];
  for (const [name, folder] of histories.filter(([, path]) => existsSync(path))) {
    const { bytes, bare, ours, stored, memory } = await measure(folder);
    times.push([`import of ${name}`, "bare read and parse", ...comparison([ours, bare])]);
    const [size, speed] = [bytes / 1e6, bytes / 1e3 / median(ours)];
    sizes.push([name, `${size.toFixed(0)} MB`, `${speed.toFixed(0)} MB/s`, (stored / bytes).toFixed(2), memory]);
  }
  printTable("Import, 5 rounds, or 3 of the largest", comparisonHead, times);
  printTable("Its size", ["history", "size", "speed", "database ÷ size", "server's peak memory"], sizes);
  await benchFirstTokenMeanwhile(large);
  await scratch.close();
}

interface Measures {
  bytes: number;
  bare: number[];
  ours: number[];
  stored: number;
  memory: string;
}

async function measure(folder: string): Promise<Measures> {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".jsonl"));
  const files = names.map((name) => join(folder, name));
  const bytes = files.reduce((sum, file) => sum + statSync(file).size, 0);
  const [bare, ours]: [number[], number[]] = [[], []];
  let [stored, memory] = [0, ""];
  for (let round = 0; round < (bytes > 1e8 ? 3 : 5); round++) {
    const t = await startInstallation(server);
    let start = performance.now();
    for (const file of files) for (const line of readFileSync(file, "utf8").split("\n")) if (line) JSON.parse(line);
    bare.push(performance.now() - start);

    start = performance.now();
    await importAll(t, folder);
    ours.push(performance.now() - start);
    memory = peakMemoryOf(t.pid);
    await t.stop();
    stored = statSync(join(t.dataFolder, "throughline.db")).size;
    await t.close();
  }
  return { bytes, bare, ours, stored, memory };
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
  const row = ["first token while an import runs", "when idle", ...comparison([busy, idle])];
  printTable(`First token meanwhile, ${busy.length} turns`, comparisonHead, [row]);
}
