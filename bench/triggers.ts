import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { startInstallation } from "../test/harness/installation.ts";
import { printTable } from "./figures.ts";

const settleSeconds = 45;
const idleSeconds = 70;

/** Of all its threads, to the nanosecond. Only Linux has these files. */
function processorMs(pid: number): number {
  const ofThread = (id: string): number =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, "utf8"), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, id) => sum + ofThread(id), 0) / 1e6;
}

function residentMb(pid: number): number {
  return Math.round(Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024);
}

async function measure(count: number): Promise<{ ms: number; mb: number }> {
  const t = await startInstallation({ server: "child" });
  const project = await t.project();
  const inHalfAYear = ((new Date().getMonth() + 6) % 12) + 1;
  for (let index = 0; index < count; index++) {
    const cron = `${index % 60} ${index % 24} * ${inHalfAYear} *`;
    await t.post(`/api/projects/${project.id}/triggers`, { name: `Trigger ${index}`, prompt: "Look around", cron });
  }
  await t.restart();
  // V8 tidies its heap for a while after a start.
  await delay(settleSeconds * 1000);
  const before = processorMs(t.pid);
  await delay(idleSeconds * 1000);
  const figures = { ms: processorMs(t.pid) - before, mb: residentMb(t.pid) };
  await t.close();
  return figures;
}

/** Two idle servers side by side, one of them with a thousand schedules. */
export async function benchTriggers(): Promise<void> {
  if (process.platform !== "linux") return console.log("\nThe benchmark of idle triggers needs Linux.");
  const [none, thousand] = await Promise.all([measure(0), measure(1000)]);
  const share = (ms: number): string => `${((100 * ms) / (idleSeconds * 1000)).toFixed(4)}%`;
  printTable(
    `An idle server over ${idleSeconds} s`,
    ["", "1,000 triggers", "none", "ratio"],
    [
      [
        "processor time",
        `${thousand.ms.toFixed(1)} ms`,
        `${none.ms.toFixed(1)} ms`,
        (thousand.ms / none.ms).toFixed(2),
      ],
      ["share of one core", share(thousand.ms), share(none.ms), ""],
      ["resident memory", `${thousand.mb} MB`, `${none.mb} MB`, (thousand.mb / none.mb).toFixed(2)],
    ],
  );
}
