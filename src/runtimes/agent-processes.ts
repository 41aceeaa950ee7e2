import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { promisify } from "node:util";
import type { Environment } from "../chat/config.ts";

const variable = "THROUGHLINE_AGENT";

/** A family is every process that one session starts, however deep. */
interface ProcessFamily {
  /** The family's first members get the server's environment, without secrets and with the family's tag. */
  env: Environment;
  end(): Promise<void>;
}

export interface AgentProcesses {
  /** This is the server's own environment, without secrets. */
  env: Environment;
  newFamily(): ProcessFamily;
  /** Ends what an earlier server on the same data folder left running. */
  endAll(): Promise<void>;
}

/**
 * Finds an agent's processes by a tag in their environment. Neither a process group nor a stored id would do: shells
 * start groups of their own, orphans lose their parent, and ids are reused.
 */
export function agentProcesses(installationId: string, env: Environment): AgentProcesses {
  return {
    env,
    newFamily() {
      const tag = `${installationId}:${randomUUID()}`;
      return { env: { ...env, [variable]: tag }, end: () => endTagged(tag) };
    },
    endAll: () => endTagged(`${installationId}:`),
  };
}

async function endTagged(tag: string): Promise<void> {
  const ended = new Set([process.pid]);
  // A process may fork between the search and the signal, so search until nothing new turns up.
  for (;;) {
    const found = (await findTagged(`${variable}=${tag}`)).filter((pid) => !ended.has(pid));
    if (found.length === 0) return;
    for (const pid of found) {
      ended.add(pid);
      kill(pid);
    }
  }
}

async function findTagged(assignment: string): Promise<number[]> {
  if (process.platform !== "linux") {
    const { stdout } = await promisify(execFile)("ps", ["-AEww", "-o", "pid=,command="], { maxBuffer: Infinity });
    return stdout.split("\n").flatMap((line) => (line.includes(` ${assignment}`) ? [Number.parseInt(line, 10)] : []));
  }
  const pids = (await readdir("/proc")).map(Number).filter(Number.isInteger);
  const environments = await Promise.all(pids.map((pid) => readOfProcess(pid, "environ")));
  const tagged = pids.filter((_, index) => `\0${environments[index]}`.includes(`\0${assignment}`));
  return tagged.length === 0 ? [] : withDescendants(tagged, pids);
}

/** A command may clear its environment, as `env -i` does. */
async function withDescendants(tagged: number[], pids: number[]): Promise<number[]> {
  const stats = await Promise.all(pids.map((pid) => readOfProcess(pid, "stat")));
  const parents = stats.map((stat) => Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]));
  const family = new Set(tagged);
  for (const member of family) for (const pid of pids.filter((_, index) => parents[index] === member)) family.add(pid);
  return [...family];
}

function readOfProcess(pid: number, file: string): Promise<string> {
  return readFile(`/proc/${pid}/${file}`, "latin1").catch(() => "");
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // The process has already ended.
  }
}

/** Ends a child that was started detached, and the rest of its process group. */
export function killGroup({ pid }: { pid?: number }): void {
  if (pid !== undefined) kill(-pid);
}
