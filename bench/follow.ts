import { appendFileSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { startInstallation } from "../test/harness/installation.ts";
import { claudeSession, save } from "../test/history/transcripts.ts";
import { median, printTable } from "./figures.ts";
import { countersOf } from "./probed.ts";

const idleSeconds = 10;

/** Compares a server that follows many files with the same server when it does not. It needs Linux. */
export async function benchFollow(count = 10_000): Promise<void> {
  const t = await startInstallation({ server: "child", api: { record: false } });
  const folder = join(t.home, ".claude/projects");
  for (let at = 0; at < count; at++) {
    const session = claudeSession({ cwd: `/code/${at % 100}` }).exchange(`Question ${at}`, "Answer ".repeat(1000));
    utimesSync(save(folder, `work-${at % 100}/${session.id}.jsonl`, session), 1, 1e9);
  }
  const bytesRead = (): number => Number(/rchar: (\d+)/.exec(readFileSync(`/proc/${t.pid}/io`, "utf8"))?.[1]);
  async function settle(): Promise<void> {
    while ((await t.get("/api/following")).waiting > 0) await delay(200);
  }
  async function restartAndIdle(): Promise<number[]> {
    await t.restart();
    await settle();
    const started = countersOf(t.pid).cpuMs;
    const readKb = Math.round(bytesRead() / 1024);
    // The garbage of the start is collected first.
    await delay(idleSeconds * 1000);
    const quiet = countersOf(t.pid).cpuMs;
    await delay(idleSeconds * 1000);
    return [started, readKb, countersOf(t.pid).cpuMs - quiet];
  }

  try {
    const off = await restartAndIdle();
    await t.request("PUT", "/api/following", { enabled: true });
    await settle();
    await t.get("/api/search?q=question");
    const on = await restartAndIdle();
    printTable(
      `Following ${count.toLocaleString("en")} files of 8 KB`,
      ["Following", "CPU of a start, ms", "KB read at a start", `CPU in ${idleSeconds} idle seconds, ms`],
      [
        ["off", ...off],
        ["on", ...on],
      ],
    );

    const session = claudeSession();
    for (let turn = 0; turn < 100; turn++) session.exchange("Question", "word ".repeat(10_000));
    const path = save(folder, "work-0/running.jsonl", session);
    await delay(500).then(settle);
    await t.get("/api/search?q=word");
    const { seen, close } = await t.follow("/api/events");
    const [waits, reads]: number[][] = [[], []];
    for (let turn = 0; turn < 9; turn++) {
      const [length, events, bytes] = [session.text().length, seen.length, bytesRead()];
      appendFileSync(path, session.exchange("More", "Yes").text().slice(length));
      const start = performance.now();
      while (seen.length === events) await delay(5);
      waits.push(Math.round(performance.now() - start));
      await delay(500);
      reads.push(bytesRead() - bytes);
    }
    close();
    printTable(
      "A running session gains a turn",
      ["Its file, bytes", "Bytes read, with the database's", "Until a client hears, ms"],
      [[statSync(path).size, median(reads), median(waits)]],
    );
  } finally {
    await t.close();
  }
}
