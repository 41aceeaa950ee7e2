import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs";
import { readdir } from "node:fs/promises";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { ProcessWatch, tagVariable } from "./process-watch.ts";

/** A family is every process that one session starts, however deep. */
export interface ProcessFamily {
  /** The family's first members get the server's environment, without secrets and with the family's tag. */
  env: Environment;
  /** Notes a child that was just started detached, since macOS shows no tag for its own shells. */
  adopt(child: ChildProcess): void;
  /** Lists the ids of its processes. */
  members(): Promise<number[]>;
  /** Tells whether any member is left. */
  isRunning(): Promise<boolean>;
  end(): Promise<void>;
}

export interface AgentProcesses {
  /** This is the server's own environment, without secrets. */
  env: Environment;
  newFamily(): ProcessFamily;
  /** Ends what an earlier server on the same data folder left running. */
  endAll(): Promise<void>;
}

/** Linux shows every environment, so it needs no watch. `file` is for the record that outlasts a crash. */
export function watchFor(installationId: string, file?: string): ProcessWatch | undefined {
  return process.platform === "linux" ? undefined : new ProcessWatch(`${installationId}:`, file);
}

/**
 * Finds an agent's processes by a tag in their environment. Neither a process group nor a stored id alone would do:
 * shells start groups of their own, orphans lose their parent, and ids are reused.
 */
export function agentProcesses(
  installationId: string,
  env: Environment,
  watch = watchFor(installationId),
): AgentProcesses {
  // A family that starts more processes after `end` adopts them, which puts it back here.
  const active = new Set<string>();
  let timer: NodeJS.Timeout | undefined;
  const look = (tag: string, groups?: number[]): void => void watch?.find(tag, groups).catch(() => {});
  const keepLooking = (tag: string): void => {
    if (!watch?.file) return;
    active.add(tag);
    timer ??= setInterval(() => look(`${installationId}:`), limits.processWatchMs).unref();
  };
  const end = (tag: string): Promise<void> => {
    for (const each of active) if (each.startsWith(tag)) active.delete(each);
    if (active.size === 0) {
      clearInterval(timer);
      timer = undefined;
    }
    return endTagged(tag, watch);
  };
  return {
    env,
    newFamily() {
      const tag = `${installationId}:${randomUUID()}`;
      keepLooking(tag);
      const members = async (): Promise<number[]> =>
        (await watch?.find(tag))?.map(({ pid }) => pid) ?? findTagged(`${tagVariable}=${tag}`);
      return {
        members,
        env: { ...env, [tagVariable]: tag },
        adopt(child) {
          const { pid } = child;
          if (!watch || pid === undefined) return;
          keepLooking(tag);
          look(tag, [pid]);
          child.once("exit", () => look(tag, [pid]));
        },
        // A process shows no environment while it starts a program, as one that `&` has just left behind does.
        isRunning: async () => (await members()).length > 0 || (await members()).length > 0,
        end: () => end(tag),
      };
    },
    endAll: () => end(`${installationId}:`),
  };
}

async function endTagged(tag: string, watch: ProcessWatch | undefined): Promise<void> {
  const ended = new Set([process.pid]);
  let groups: number[] = [];
  // A process may fork between the search and the signal, so search until nothing new turns up.
  for (;;) {
    const members = await watch?.find(tag, groups);
    groups = members?.flatMap(({ group }) => group ?? []) ?? [];
    const all = members?.map(({ pid }) => pid) ?? (await findTagged(`${tagVariable}=${tag}`));
    const found = all.filter((pid) => !ended.has(pid));
    if (found.length === 0) return;
    for (const pid of found) {
      ended.add(pid);
      kill(pid);
    }
  }
}

async function findTagged(assignment: string): Promise<number[]> {
  const pids = (await readdir("/proc")).map(Number).filter(Number.isInteger);
  const environments = await Promise.all(pids.map((pid) => readOfProcess(pid, "environ")));
  const tagged = pids.filter((_, index) => `\0${environments[index]}`.includes(`\0${assignment}`));
  return tagged.length === 0 ? [] : withDescendants(tagged, pids);
}

/** A command may clear its environment, as `env -i` does. */
async function withDescendants(tagged: number[], pids: number[]): Promise<number[]> {
  const stats = await Promise.all(pids.map((pid) => readOfProcess(pid, "stat")));
  const parents = stats.map((stat) => relativesIn(stat).parent);
  const family = new Set(tagged);
  for (const member of family) for (const pid of pids.filter((_, index) => parents[index] === member)) family.add(pid);
  return [...family];
}

function relativesIn(stat: string): { parent: number; group: number } {
  const [, , parent, group] = stat.slice(stat.lastIndexOf(")")).split(" ");
  return { parent: Number(parent), group: Number(group) };
}

/** The promise API opens a handle for each file, which makes a search half again as slow. */
function readOfProcess(pid: number, file: string): Promise<string> {
  return new Promise((resolve) =>
    readFile(`/proc/${pid}/${file}`, "latin1", (error, text) => resolve(error ? "" : text)),
  );
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // The process has already ended.
  }
}

/** Tells whether a child that was started detached has left a process in its group. */
export function hasGroup({ pid }: { pid?: number }): boolean {
  try {
    return pid !== undefined && process.kill(-pid, 0);
  } catch {
    return false;
  }
}

/** Ends a child that was started detached, and the rest of its process group. */
export function killGroup({ pid }: { pid?: number }): void {
  if (pid !== undefined) kill(-pid);
}

/** Does the same for a sandbox, but spares the first process inside it, whose end would end every other group too. */
export async function killGroupInSandbox({ pid: outer }: { pid?: number }, family: ProcessFamily): Promise<void> {
  for (const pid of await family.members()) {
    const { parent, group } = relativesIn(await readOfProcess(pid, "stat"));
    if (group === outer && pid !== outer && parent !== outer) kill(pid);
  }
}
