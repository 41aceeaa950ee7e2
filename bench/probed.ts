import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { builtCli } from "../test/harness/cli.ts";
import { startInstallation } from "../test/harness/installation.ts";

type Reading = Record<"median" | "p99" | "longest" | "busy" | "held" | "rss" | "handles", number>;

/** Starts the built server with probe.mjs loaded. */
export function startProbed(config: object, env: object = {}) {
  const probe = fileURLToPath(new URL("probe.mjs", import.meta.url));
  const cli = [builtCli[0], "--expose-gc", "--import", probe, builtCli[1]];
  return startInstallation({ server: "child", cli, config, env, api: { record: false } });
}

export async function read(t): Promise<Reading> {
  t.logs.length = 0;
  process.kill(t.pid, "SIGUSR2");
  for (;;) {
    await delay(20);
    const line = /^probe (.*)\n/m.exec(t.logs.join(""))?.[1];
    if (line) return JSON.parse(line);
  }
}

/** What Linux has counted for a process so far. */
export function countersOf(pid: number): Record<"cpuMs" | "peakMb" | "writtenBytes", number> {
  const text = (name: string): string => readFileSync(`/proc/${pid}/${name}`, "utf8");
  const [user, system] = text("stat").split(") ")[1].split(" ").slice(11, 13).map(Number);
  return {
    cpuMs: (user + system) * 10,
    peakMb: Math.round(Number(/VmHWM:\s*(\d+)/.exec(text("status"))[1]) / 1024),
    writtenBytes: Number(/wchar: (\d+)/.exec(text("io"))[1]),
  };
}
