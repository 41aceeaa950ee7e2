import { messageOf } from "../../base/errors.ts";
import type { CommandRun, Port, RunOutput } from "../../chat/command-run.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { RunCommand } from "../../chat/project.ts";
import { noteOmitted, plainOutput } from "../../runtimes/command-output.ts";
import { now } from "../../store/schema/tables.ts";
import { readSetupState } from "../../store/worktrees.ts";
import { fenced } from "../../text/fenced.ts";
import { withoutMentions } from "../../text/quoting.ts";
import { describeRun } from "../../wording/runs.ts";
import { type ChatContext, readChatContext } from "../../workspace/chat-context.ts";
import { requireFolder } from "../../workspace/folders.ts";
import { type Launch, runShellCommand } from "../../workspace/shell.ts";
import type { ProjectDeps } from "../deps.ts";
import { LiveOutput } from "./live-output.ts";
import { findPorts } from "./ports.ts";
import { suggestCommands } from "./suggestions.ts";
import type { Supervised } from "./supervisor.ts";

/** A project's named commands, as they run in one chat's folder. Their state lasts as long as this server does. */
export interface Runs {
  list(chatId: string): Promise<CommandRun[]>;
  /** Returns the commands that the folder's files offer and the project lacks. */
  suggestions(chatId: string): Promise<RunCommand[]>;
  /** Starts the command. If it is running, that run is stopped first. */
  start(chatId: string, name: string): Promise<CommandRun>;
  /** Resolves once its processes are gone. */
  stop(chatId: string, name: string): Promise<CommandRun>;
  /** Returns the end of the output or, with `after`, the whole lines that follow it. */
  output(chatId: string, name: string, after?: number): Promise<RunOutput>;
  /** Returns a prompt that tells the agent how the command went. */
  prompt(chatId: string, name: string): Promise<string>;
}

export function openRuns(deps: ProjectDeps): Runs {
  const { store, supervisor, dataFolder } = deps;
  /** The oldest comes first. */
  let all: Run[] = [];

  const runsIn = ({ chat, folder }: ChatContext): Run[] =>
    all.filter(({ context }) => context.chat.id === chat.id && context.folder === folder);
  const runOf = (context: ChatContext, name: string): Run | undefined =>
    runsIn(context).find((run) => run.name === name);

  async function requireRun(chatId: string, name: string): Promise<Run> {
    const context = await readChatContext(store.db, chatId);
    const run = runOf(context, name);
    if (run) return run;
    requireCommand(context, name);
    throw new Problem("not_found", `The command "${name}" has not run in this chat.`, "Run it first.");
  }

  return {
    async list(chatId) {
      const context = await readChatContext(store.db, chatId);
      const { runCommands } = context.project;
      // A run whose command was removed must still be seen, so that it can be stopped.
      const strays = runsIn(context).filter(
        (run) => run.isRunning && !runCommands.some(({ name }) => name === run.name),
      );
      const states = runCommands.map((command) => {
        const run = runOf(context, command.name);
        return run && (run.isRunning || run.command === command.command) ? run.read() : { ...command, ...idle };
      });
      return Promise.all([...states, ...strays.map((run) => run.read())]);
    },
    async suggestions(chatId) {
      const { folder, project } = await readChatContext(store.db, chatId);
      requireFolder(folder);
      const isNew = (offered: RunCommand): boolean =>
        !project.runCommands.some(({ name, command }) => name === offered.name || command === offered.command);
      return (await suggestCommands({ folder, dataFolder })).filter(isNew);
    },
    async start(chatId, name) {
      const context = await supervisor.contextOf(chatId);
      const command = requireCommand(context, name);
      requireFolder(context.folder);
      if (context.chat.worktree && (await readSetupState(store.db, context.folder))?.status === "running")
        throw new Problem("conflict", "The chat's worktree is being set up.", "Wait for that to end, or stop it.");
      // Another request may start the command while this one waits for the last run to end.
      for (let last = runOf(context, name); last?.isRunning; last = runOf(context, name)) await last.stop(null);
      const [last, run] = [runOf(context, name), supervisor.start(() => new Run(deps, context, command))];
      const dropped = [last, ...all.filter((each) => !each.isRunning).slice(0, -limits.endedRuns)];
      all = [...all.filter((each) => !dropped.includes(each)), run];
      return run.read();
    },
    async stop(chatId, name) {
      const run = await requireRun(chatId, name);
      await run.stop(null);
      return run.read();
    },
    async output(chatId, name, after) {
      const run = await requireRun(chatId, name);
      const state = await run.read();
      const { tail } = run.output;
      if (after === undefined) return { run: state, text: tail.plain(limits.shownOutputChars), next: tail.end };
      const raw = tail.from(after);
      // The last line may yet be rewritten, as by a progress bar.
      const lines = state.status === "running" ? raw.slice(0, raw.lastIndexOf("\n") + 1) : raw;
      const start = tail.end - raw.length;
      return { run: state, text: noteOmitted(start - after) + plainOutput(lines), next: start + lines.length };
    },
    async prompt(chatId, name) {
      const run = await requireRun(chatId, name);
      const state = await run.read();
      const request = state.status === "failed" ? " Please find the cause and fix it." : "";
      const shown = fenced(`$ ${run.command}\n${run.output.tail.plain(limits.sentOutputChars)}`, "console");
      return withoutMentions(`${describeRun(state)}${request}\n\n${shown}`);
    },
  };
}

function requireCommand({ project }: ChatContext, name: string): RunCommand {
  const command = project.runCommands.find((each) => each.name === name);
  if (command) return command;
  const names = project.runCommands.map((each) => each.name).join(", ");
  const remedy = names ? `It has: ${names}.` : "Add one in the Run tab, or see `throughline projects command --help`.";
  throw new Problem("not_found", `The project has no command named ${JSON.stringify(name)}.`, remedy);
}

type State = Omit<CommandRun, keyof RunCommand>;

const idle: State = { status: "idle", exitCode: null, cause: null, startedAt: null, endedAt: null, ports: [] };

class Run implements Supervised {
  readonly name: string;
  readonly command: string;
  readonly output: LiveOutput;
  readonly ended: Promise<void>;
  private state: State = { ...idle, status: "running", startedAt: now() };
  private readonly killed = new AbortController();
  private stopped?: { cause: string | null };
  private launch?: Launch;
  private ports?: { at: number; found: Promise<Port[]> };

  constructor(
    deps: ProjectDeps,
    readonly context: ChatContext,
    { name, command }: RunCommand,
  ) {
    this.name = name;
    this.command = command;
    this.output = new LiveOutput(deps.keys);
    this.ended = runShellCommand(deps, context, command, {
      signal: this.killed.signal,
      onLaunch: (launch) => {
        this.launch = launch;
      },
      onOutput: (text, source) => this.output.add(text, source),
    })
      .then(endingOf, (error): Partial<State> => ({ status: "failed", cause: messageOf(error) }))
      .then((ending) => {
        this.output.flush();
        const state = this.stopped ? { status: "stopped" as const, ...this.stopped } : ending;
        this.state = { ...this.state, ...state, endedAt: now() };
      });
  }

  get isRunning(): boolean {
    return this.state.status === "running";
  }

  async read(): Promise<CommandRun> {
    if (this.isRunning && this.launch && Date.now() - (this.ports?.at ?? 0) > limits.portCheckMs)
      this.ports = {
        at: Date.now(),
        found: this.launch
          .members()
          .then(findPorts)
          .catch(() => []),
      };
    const ports = (await this.ports?.found) ?? [];
    return { name: this.name, command: this.command, ...this.state, ports: this.isRunning ? ports : [] };
  }

  /** The programs get a moment to clear up, as after Ctrl-C. */
  stop(cause: string | null): Promise<void> {
    if (this.isRunning && !this.stopped) {
      this.stopped = { cause };
      const timer = setTimeout(() => this.killed.abort(), this.launch ? limits.stopGraceMs : 0);
      void this.ended.then(() => clearTimeout(timer));
      this.launch?.members().then(
        (pids) => pids.forEach(interrupt),
        () => {},
      );
    }
    return this.ended;
  }
}

function interrupt(pid: number): void {
  try {
    process.kill(pid, "SIGINT");
  } catch {
    // The process has already ended.
  }
}

function endingOf(exitCode: number | null): Partial<State> {
  if (exitCode === 0) return { status: "done", exitCode };
  const cause = exitCode === null ? "A signal ended it." : `It exited with code ${exitCode}.`;
  return { status: "failed", exitCode, cause };
}
