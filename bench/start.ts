import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { other, startInstallation } from "../test/harness/installation.ts";
import { median, printTable } from "./figures.ts";

const rounds = 9;
const bareServer = 'http.createServer((_, answer) => answer.end()).listen(0, "127.0.0.1", () => console.log("ready"))';

function residentMb(pid: number): number {
  return Math.round(Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024);
}

/** The built server's start and idle memory, beside a Node program that only listens. */
export async function benchStart(): Promise<void> {
  const t = await startInstallation({ server: "none" });
  const samples = { ours: [], bare: [], oursMb: [], bareMb: [] };
  for (let round = 0; round < rounds; round++) {
    await t.stop();
    let start = performance.now();
    await t.start("child");
    await fetch(`${t.url}/healthz`);
    samples.ours.push(performance.now() - start);
    samples.oursMb.push(residentMb(t.pid));

    start = performance.now();
    const bare = spawn(process.execPath, ["-e", bareServer], { env: t.env });
    await once(bare.stdout, "data");
    samples.bare.push(performance.now() - start);
    samples.bareMb.push(residentMb(bare.pid));
    bare.kill();
  }

  const chat = await t.chat();
  for (let turn = 0; turn < 40; turn++) await t.say(chat, `Turn ${turn}`, turn % 10 === 9 ? { model: other } : {});
  await delay(15_000);
  const usedMb = residentMb(t.pid);
  await t.close();

  const row = (name: string, ours: number, bare: number, unit: string): string[] => [
    name,
    `${Math.round(ours)} ${unit}`,
    `${Math.round(bare)} ${unit}`,
    (ours / bare).toFixed(1),
  ];
  printTable(
    `Start and idle memory, without agent processes; medians of ${rounds}`,
    ["", "Throughline", "bare Node server", "ratio"],
    [
      row("start to ready", median(samples.ours), median(samples.bare), "ms"),
      row("resident when ready", median(samples.oursMb), median(samples.bareMb), "MB"),
      row("resident when idle after 40 turns on two providers", usedMb, median(samples.bareMb), "MB"),
    ],
  );
}
