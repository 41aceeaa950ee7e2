import { once } from "node:events";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { WorktreeSetup } from "../../chat/worktree.ts";
import type { HookedTurn, TurnHook } from "../../engine/index.ts";
import { OutputTail } from "../../runtimes/command-output.ts";
import { readChatRow, readLivingChat } from "../../store/chats.ts";
import { readProject } from "../../store/projects.ts";
import { now } from "../../store/schema/tables.ts";
import {
  announceWorktree,
  isSetupDue,
  pendingSetup,
  readRunningSetups,
  readSetup,
  readSetupState,
  type SetupState,
  updateWorktree,
} from "../../store/worktrees.ts";
import { type ChatContext, readChatContext } from "../../workspace/chat-context.ts";
import { workingFolderOf } from "../../workspace/folders.ts";
import { runShellCommand } from "../../workspace/shell.ts";
import { dataFoldersOf, type ProjectDeps, requireIdle } from "../deps.ts";
import { requireRepository } from "../git/repository.ts";
import { copyIncludedFiles } from "./copy-files.ts";
import { watchInstalling } from "./disposable.ts";

// Whoever runs a setup holds the worktree's lock. So a setup that the lock's next holder finds running has lost its
// server. A stop only changes the stored status, which the runner watches, on whichever server it is.

const interrupted = "The server stopped in the middle of it.";

/** Runs each worktree's setup once, and keeps turns waiting until it has ended. */
export class WorktreeSetups implements TurnHook {
  private readonly closing = new AbortController();
  private readonly jobs = new Set<Promise<unknown>>();

  constructor(private readonly deps: ProjectDeps) {}

  /** The turn goes on after a failure, since the agent may be asked to mend it. Stopping the turn stops the setup. */
  async beforeAttempt({ chat, project }: ChatContext, { signal }: HookedTurn): Promise<"waited" | undefined> {
    const { worktree } = chat;
    if (!worktree || signal.aborted || !(await isSetupDue(this.deps.store.db, worktree))) return;
    const stopped = once(signal, "abort");
    await Promise.race([this.runIfDue(worktree, project.id), stopped]);
    // The turn must not start in a half-made worktree, and is about to be told of the shutdown too.
    if (this.closing.signal.aborted && !signal.aborted) await stopped;
    if (signal.reason === "user") await stopSetup(this.deps, worktree);
    return "waited";
  }

  async beforeTerminal({ chat: { worktree }, project }: ChatContext): Promise<void> {
    if (!worktree || !(await isSetupDue(this.deps.store.db, worktree))) return;
    this.start(worktree, project.id);
    throw new Problem("conflict", "The chat's worktree is being set up.", "Wait for that to end, or stop it.");
  }

  start(worktree: string, projectId: string): void {
    this.runIfDue(worktree, projectId).catch((err) => this.deps.log.error({ err }, "could not set a worktree up"));
  }

  async read(chatId: string): Promise<WorktreeSetup> {
    const setup = await readSetup(this.deps.store.db, await this.worktreeOf(chatId));
    if (setup) return setup;
    throw new Problem(
      "not_found",
      "No setup has run in this worktree.",
      "Give the project a setup command, and run it.",
    );
  }

  /** Copies the included files that are missing, and starts the project's present command. */
  async runAgain(chatId: string): Promise<WorktreeSetup> {
    const { deps } = this;
    await readLivingChat(deps.store.db, chatId);
    const worktree = await this.worktreeOf(chatId);
    const { project } = await readChatContext(deps.store.db, chatId);
    const status = (await readSetupState(deps.store.db, worktree))?.status;
    if (status !== "running") {
      if (status !== "pending") await requireIdle(deps, chatId);
      const main = await requireRepository(workingFolderOf(project), deps.env);
      const to = await requireRepository(worktree, deps.env);
      const notCopied = await copyIncludedFiles({ project: main, to }, dataFoldersOf(deps));
      await changeSetup(
        deps,
        worktree,
        (state) => (state?.status === "running" ? null : pendingSetup({ notCopied })),
        "",
      );
    }
    this.start(worktree, project.id);
    return this.read(chatId);
  }

  async stop(chatId: string): Promise<WorktreeSetup> {
    await stopSetup(this.deps, await this.worktreeOf(chatId));
    return this.read(chatId);
  }

  /** Says of each setup that has lost its server that it is to run again, which it does before the next turn. */
  async recover(): Promise<void> {
    const { deps } = this;
    const folders = (await readRunningSetups(deps.store.db)).filter(existsSync);
    await Promise.all(folders.map((folder) => withSetupLock(deps, folder, () => noteInterruption(deps, folder))));
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled(this.jobs);
  }

  private async worktreeOf(chatId: string): Promise<string> {
    const { worktree } = await readChatRow(this.deps.store.db, chatId);
    if (worktree) return worktree;
    throw new Problem("conflict", "This chat has no worktree.", "Give it one first.");
  }

  private runIfDue(worktree: string, projectId: string): Promise<void> {
    return withSetupLock(this.deps, worktree, async () => {
      if (this.closing.signal.aborted) return;
      const job = noteInterruption(this.deps, worktree).then(() => this.run(worktree, projectId));
      this.jobs.add(job);
      await job.finally(() => this.jobs.delete(job));
    });
  }

  private async run(folder: string, projectId: string): Promise<void> {
    const { deps } = this;
    const project = await readProject(deps.store.db, projectId);
    const command = project.setupCommand;
    const begin = (state: SetupState | null): SetupState | null =>
      state?.status === "pending" ? { ...state, status: "running", command, startedAt: now() } : null;
    if (!(await changeSetup(deps, folder, begin, ""))) return;

    const [output, ended] = [new OutputTail(limits.setupOutputChars), new AbortController()];
    const timeUp = AbortSignal.timeout(limits.setupMs);
    const signal = AbortSignal.any([ended.signal, timeUp, this.closing.signal]);
    const watching = this.watch(folder, output, ended);
    let ending: Partial<SetupState>;
    try {
      // Without this record, what the setup made is merely kept when the worktree is removed.
      const report = (err: unknown): undefined => void deps.log.error({ err }, "could not note what a setup installed");
      const recordInstalled = await requireRepository(folder, deps.env).then(watchInstalling).catch(report);
      const options = { signal, onOutput: (text: string) => output.add(text) };
      ending = endingOf(
        command ? await runShellCommand(deps, { project, folder }, command, options) : 0,
        timeUp.aborted,
      );
      await recordInstalled?.().catch(report);
    } catch (error) {
      ending = { status: "failed", cause: messageOf(error) };
    }
    ended.abort();
    await watching;
    if (ending.status !== "done" && this.closing.signal.aborted)
      ending = { status: "pending", cause: interrupted, endedAt: null };
    const end = (state: SetupState | null): SetupState | null =>
      state?.status === "running" ? { ...state, endedAt: now(), ...ending } : state;
    await changeSetup(deps, folder, end, deps.keys.redact(output.plain()));
  }

  /** Saves the output as it comes, and aborts once the setup no longer counts as running. */
  private async watch(folder: string, output: OutputTail, ended: AbortController): Promise<void> {
    const { store, keys, log } = this.deps;
    let saved = "";
    while (await sleep(limits.setupSaveMs, true, { signal: ended.signal }).catch(() => false)) {
      try {
        if ((await readSetupState(store.db, folder))?.status !== "running") return ended.abort();
        const text = output.plain();
        if (text === saved) continue;
        const setupOutput = JSON.stringify(keys.redact(text));
        await store.write(({ db }) => updateWorktree(db, folder, { setupOutput }), { area: "worktrees" });
        saved = text;
      } catch (err) {
        log.error({ err }, "could not save the output of a setup");
      }
    }
  }
}

/** Resolves once its processes are gone. A setup that has ended stays as it is. */
export async function stopSetup(deps: ProjectDeps, worktree: string): Promise<void> {
  const stop = (state: SetupState | null): SetupState | null =>
    state?.status === "pending" || state?.status === "running"
      ? { ...state, status: "stopped", cause: null, endedAt: now() }
      : null;
  if (await changeSetup(deps, worktree, stop)) await withSetupLock(deps, worktree, async () => {});
}

function withSetupLock(deps: ProjectDeps, worktree: string, job: () => Promise<void>): Promise<void> {
  return deps.coordinator.withLock(`setup ${worktree}`, job);
}

/** It gets one more try, and no third, since it may be what takes the server down. */
async function noteInterruption(deps: ProjectDeps, worktree: string): Promise<void> {
  await changeSetup(deps, worktree, (state) => {
    if (state?.status !== "running") return null;
    if (state.cause !== interrupted) return { ...state, status: "pending", cause: interrupted };
    return { ...state, status: "failed", cause: "The server stopped in the middle of it twice.", endedAt: now() };
  });
}

/** Stores and announces what `change` gives. Gives false if that is null, which leaves all as it is. */
async function changeSetup(
  { store }: ProjectDeps,
  worktree: string,
  change: (state: SetupState | null) => SetupState | null,
  output?: string,
): Promise<boolean> {
  const isChanged = await store.write(
    async ({ db }) => {
      const state = change(await readSetupState(db, worktree));
      const setupOutput = output === undefined ? undefined : JSON.stringify(output);
      if (state) await updateWorktree(db, worktree, { setup: JSON.stringify(state), setupOutput });
      return state !== null;
    },
    { area: "worktrees", retryTransient: true },
  );
  if (isChanged) await announceWorktree(store, worktree);
  return isChanged;
}

function endingOf(exitCode: number | null, isLate: boolean): Partial<SetupState> {
  if (exitCode === 0) return { status: "done", exitCode, cause: null };
  const signalled = isLate ? `It took more than ${limits.setupMs / 60_000} minutes.` : "A signal ended it.";
  return { status: "failed", exitCode, cause: exitCode === null ? signalled : `It exited with code ${exitCode}.` };
}
