import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.ts";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { type AgentProcesses, killGroup } from "../runtimes/agent-processes.ts";
import { processesFor } from "../runtimes/untrusted.ts";
import { type ChatContext, type Machine, sandboxOf } from "./chat-context.ts";
import { requireFolder, workingFolderOf } from "./folders.ts";
import { checkTrust } from "./trust.ts";

export interface ShellDeps extends Machine {
  processes: AgentProcesses;
}

type Place = Pick<ChatContext, "project" | "folder">;

/** How to start a program in a chat's folder, with the reach that its agent has. */
export interface Launch {
  command: string;
  args: string[];
  cwd: string;
  env: Environment;
  /** Notes the child, which must have been started detached. */
  adopt(child: ChildProcess): void;
  /** Lists the ids of the program and of all that it started. */
  members(): Promise<number[]>;
  /** Ends the program and all that it started. After a crash the next start of the server does so. */
  end(): Promise<void>;
}

/** Throws a `Problem` if the folder is gone, or if the project asks for a sandbox and none can be made. */
export async function prepareLaunch(deps: ShellDeps, place: Place, command: string, args: string[]): Promise<Launch> {
  requireFolder(place.folder);
  const invocation = sandboxOf(deps, place)?.confine({ command, args }) ?? { command, args };
  const { env, adopt, members, end } = processesFor(
    deps.processes,
    (await checkTrust(deps, place)).untrusted,
  ).newFamily();
  const own = { PWD: place.folder, THROUGHLINE_PROJECT_FOLDER: workingFolderOf(place.project) };
  return { ...invocation, cwd: place.folder, env: { ...env, ...own }, adopt, members, end };
}

interface CommandOptions {
  /** Ends the command, which then has no exit code. */
  signal: AbortSignal;
  /** Gets both streams in the order in which they were written. No key is redacted yet. */
  onOutput(text: string, source: Readable): void;
  onLaunch?(launch: Launch): void;
}

/** Runs a shell command with no input. Nothing that it started outlives it. Gives null if a signal ended it. */
export async function runShellCommand(
  deps: ShellDeps,
  place: Place,
  command: string,
  { signal, onOutput, onLaunch }: CommandOptions,
): Promise<number | null> {
  const launch = await prepareLaunch(deps, place, "bash", ["-c", "--", `exec 2>&1; ${command}`]);
  const { cwd, env } = launch;
  const child = spawn(launch.command, launch.args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const kill = (): void => killGroup(child);
  const drained = new Promise((resolve) => child.once("close", resolve));
  launch.adopt(child);
  onLaunch?.(launch);
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text: string) => onOutput(text, stream));
  signal.addEventListener("abort", kill);
  if (signal.aborted) kill();
  try {
    await once(child, "exit");
  } catch (error) {
    throw new Problem(
      "unavailable",
      `bash could not be started: ${messageOf(error)}.`,
      "Install it, on the server's PATH.",
    );
  } finally {
    signal.removeEventListener("abort", kill);
    kill();
    await launch.end();
  }
  await Promise.race([drained, sleep(limits.commandDrainMs)]);
  for (const stream of [child.stdout, child.stderr]) stream.destroy();
  return child.exitCode;
}
