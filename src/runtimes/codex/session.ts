import { realpathSync } from "node:fs";
import type { NewEntry } from "../../chat/entry.ts";
import type { Prompt } from "../../chat/turn.ts";
import { commandOf } from "../../continuity/context.ts";
import { failureOf } from "../failure.ts";
import type {
  DetachedCommands,
  Outcome,
  Session,
  SessionEvent,
  SessionStart,
  TaskControl,
  TurnSettings,
} from "../runtime.ts";
import { definitionOf, exitPlanMode } from "../tools/catalog.ts";
import type { Tool } from "../tools/tool.ts";
import { Toolbox } from "../tools/toolbox.ts";
import { clearEntry, noticeEntry } from "../transcript.ts";
import { messageItem } from "./content.ts";
import type { LaunchConfig } from "./credential.ts";
import { contentFromLog, type Preparation } from "./preparation.ts";
import type { Notification, Request } from "./protocol.ts";
import { parseRecord } from "./records.ts";
import { Refusals } from "./refusals.ts";
import { recordsRefused } from "./render.ts";
import { maySearch } from "./settings.ts";
import { Thread } from "./thread.ts";
import type { ThreadContent } from "./thread-file.ts";
import { ToolUse, updatePlan, viewImage } from "./tool-use.ts";
import { RunningTurn } from "./turn.ts";
import { type CodexSetup, offersTool, serversOf } from "./user-setup.ts";

/** Translates between Codex and the engine. It starts Codex anew where the thread has to be written again. */
export class CodexSession implements Session {
  readonly taskControl: TaskControl = {
    stopTask: async (id) => this.live?.toolUse.stopTask(id),
    outputOf: async (id) => this.live?.toolUse.outputOf(id) ?? null,
  };
  readonly written: Session["written"];
  private settings: TurnSettings;
  private readonly toolbox: Toolbox;
  private readonly closed = new AbortController();
  private stopped = new AbortController();
  /** Settles when Codex has resumed the thread, or cannot. */
  private ready: Promise<Thread>;
  private live: { thread: Thread; toolUse: ToolUse } | null = null;
  private turn: RunningTurn | null = null;
  /** These steering prompts came before the turn could take them. */
  private early: Prompt[] = [];
  /** These entries wait for a prompt, since a session that is started ahead of one may never be used. */
  private readonly firstEntries: NewEntry[];
  private readonly couldSearch: boolean;
  private wasToldToPlan = false;
  private taskIds: string[] = [];

  constructor(
    private readonly config: LaunchConfig,
    private readonly setup: CodexSetup,
    private readonly start: SessionStart,
    { content, written, entries }: Preparation,
    private readonly refusals: Refusals = new Refusals(),
  ) {
    this.written = written;
    this.settings = start.settings;
    this.couldSearch = maySearch(start.bound.folder, { ...start, ...start.settings });
    this.firstEntries = entries;
    this.toolbox = new Toolbox(start, config.processes, serversOf(setup, config.processes.env));
    this.ready = this.launch(content);
    this.ready.then(
      () => this.emit({ type: "confirmed", sessionId: start.bound.sessionId }),
      // The turn reports the failure.
      () => {},
    );
  }

  /** A live thread would keep the first model's instructions, and so differ from a resumed one. */
  async apply(settings: TurnSettings): Promise<boolean> {
    if (settings.model.id !== this.settings.model.id) return false;
    this.settings = settings;
    return !this.couldSearch || maySearch(this.start.bound.folder, { ...this.start, ...settings });
  }

  async send(prompt: Prompt | null): Promise<void> {
    this.stopped = new AbortController();
    this.early = [];
    void this.outcomeOf(prompt)
      .catch((error): Outcome => ({ status: "failed", failure: failureOf(error) }))
      .then((outcome) => {
        this.turn = null;
        // A script may still be waiting for an answer.
        this.stopped.abort();
        this.reportTasks();
        this.emit({ type: "ended", outcome });
      });
  }

  steer(prompt: Prompt): void {
    if (this.turn) this.turn.steer(prompt);
    else this.early.push(prompt);
  }

  interrupt(): void {
    this.stopped.abort();
    this.live?.toolUse.noteStop();
    this.turn?.interrupt();
  }

  async close(): Promise<void> {
    this.closed.abort();
    this.stopped.abort();
    await Promise.all([this.endThread(), this.toolbox.close()]);
    await this.ready.catch(() => {});
  }

  /** A command's terminal belongs to Codex's process, so that stays, though it is never given another prompt. */
  async detach(): Promise<DetachedCommands> {
    const { live } = this;
    this.closed.abort();
    this.stopped.abort();
    await Promise.all([live?.thread.leave(), this.toolbox.close()]);
    let hasExited = false;
    void live?.thread.server.exited.then(() => {
      hasExited = true;
    });
    return {
      ...this.taskControl,
      tasks: async () => (live && !hasExited ? live.toolUse.tasks : []),
      end: async () => live?.thread.server.end(),
    };
  }

  private emit(event: SessionEvent): void {
    if (!this.closed.signal.aborted) this.start.engine.emit(event);
  }

  private async tools(): Promise<Tool[]> {
    const notify = (text: string): void => void this.firstEntries.push(noticeEntry(text));
    const tools = await this.toolbox.tools(this.closed.signal, notify);
    return [viewImage, updatePlan, ...tools.filter(({ name }) => offersTool(this.setup, name))];
  }

  private async launch(content: ThreadContent): Promise<Thread> {
    const definitions = [exitPlanMode, ...(await this.tools())].map(definitionOf);
    this.closed.signal.throwIfAborted();
    const thread: Thread = await Thread.launch({
      config: this.config,
      setup: this.setup,
      start: this.start,
      content,
      tools: definitions,
      emit: (event) => this.emit(event),
      onNotification: (notification) => this.live?.thread === thread && this.handleNotification(notification),
      onRequest: (request) => this.answer(request),
    });
    this.live = { thread, toolUse: new ToolUse(thread) };
    if (this.closed.signal.aborted) await this.endThread();
    void thread.server.exited.then((detail) => {
      if (this.live?.thread !== thread || this.closed.signal.aborted) return;
      thread.reader.read();
      this.emit({ type: "exited", detail });
    });
    this.wasToldToPlan = isPlanning(content.lines);
    await thread.resume();
    return thread;
  }

  private async endThread(): Promise<void> {
    const { live } = this;
    this.live = null;
    await live?.thread.end();
  }

  /** Records an entry that changes the thread, and restarts Codex on the thread as the log now gives it. */
  private async rewriteAfter(entry: NewEntry, prompt: Prompt | null): Promise<void> {
    (await this.ready).mirror.record(entry);
    await this.restart(prompt);
  }

  private async restart(prompt: Prompt | null): Promise<void> {
    this.turn = null;
    const relaunch = async (): Promise<Thread> => {
      await this.endThread();
      const { content } = await contentFromLog(this.config, { ...this.start, promptId: prompt?.id ?? "" });
      this.emit({ type: "records", entries: [], transcriptHash: content.transcriptHash });
      return this.launch(content);
    };
    this.ready = relaunch();
    await this.ready;
  }

  private async outcomeOf(prompt: Prompt | null): Promise<Outcome> {
    (await this.ready).mirror.record(...this.firstEntries.splice(0));
    if (prompt && commandOf(prompt.text) === "clear") {
      this.emit({ type: "responding" });
      await this.rewriteAfter(clearEntry(), prompt);
      return { status: "done", reply: "" };
    }
    if ((await this.ready).hasStaleLogin) await this.restart(prompt);
    const outcome = await this.run(prompt);
    const isRefused = outcome.status === "failed" && outcome.failure.kind === "rejected";
    if (!isRefused || this.turn?.record.hasOutput || !/encrypted/i.test(outcome.failure.detail)) return outcome;
    const text =
      "The provider refused Codex's earlier reasoning, which is encrypted for another account. The chat goes on " +
      "without it, so its history is paid for once more.";
    const native = { runtime: this.config.name, json: recordsRefused };
    await this.rewriteAfter({ ...noticeEntry(text), native }, prompt);
    return this.run(prompt);
  }

  private async run(prompt: Prompt | null): Promise<Outcome> {
    const thread = await this.ready;
    const { signal } = this.stopped;
    const plans = this.settings.permissions === "plan";
    if (plans !== this.wasToldToPlan) await thread.inject(messageItem("developer", modeNotes[plans ? "on" : "off"]));
    this.wasToldToPlan = plans;
    if (signal.aborted) return { status: "stopped", clean: false };
    const { engine } = this.start;
    const emit = (event: SessionEvent): void => this.emit(event);
    this.turn = new RunningTurn({
      thread,
      signal,
      emit,
      refusals: this.refusals,
      readFile: (hash) => engine.readFile(hash),
      beforeRetry: (failure) => engine.beforeRetry(failure),
    });
    for (const later of this.early.splice(0)) this.turn.steer(later);
    return this.turn.run(prompt);
  }

  private handleNotification(notification: Notification): void {
    const { thread, toolUse } = this.live ?? {};
    if (notification.method === "account/rateLimits/updated") {
      const report = thread?.billing.update(notification.params.rateLimits);
      if (report) this.emit({ type: "billing", ...report });
    }
    if (thread && notification.method === "warning" && /\bhooks? config/.test(notification.params.message)) {
      const entry = noticeEntry(
        `Codex: ${notification.params.message.replace(realpathSync(thread.home), () => this.setup.folder)}`,
      );
      if (this.turn) thread.mirror.record(entry);
      else this.firstEntries.push(entry);
    }
    if (notification.method === "item/commandExecution/outputDelta")
      toolUse?.noteOutput(notification.params.itemId, notification.params.delta);
    if (notification.method === "item/started" || notification.method === "item/completed") {
      const { item } = notification.params;
      if (this.turn) thread?.reader.read();
      if (notification.method === "item/started") toolUse?.started(item);
      else toolUse?.completed(item);
      if (item.type === "contextCompaction") this.wasToldToPlan = false;
      if (item.type === "commandExecution") this.reportTasks();
    }
    this.turn?.handleNotification(notification);
  }

  private async answer(request: Request): Promise<object> {
    if (!this.live || !this.turn) throw new Error("No turn is running.");
    this.emit({ type: "responding" });
    this.emit({ type: "calling" });
    const { start, stopped } = this;
    const caller = {
      start,
      env: this.config.processes.env,
      signal: stopped.signal,
      settings: () => this.settings,
      tools: () => this.tools(),
    };
    return this.live.toolUse.answer(request, caller);
  }

  private reportTasks(): void {
    // Within a turn, a new command may be one that the model still waits for.
    const tasks = (this.live?.toolUse.tasks ?? []).filter(({ id }) => !this.turn || this.taskIds.includes(id));
    if (tasks.length > 0 || this.taskIds.length > 0) this.emit({ type: "background", tasks, busy: false });
    this.taskIds = tasks.map(({ id }) => id);
  }
}

const modeNotes = {
  on:
    "Plan mode is on. Change nothing. Only commands that read will run, such as cat, ls, rg, sed -n and git diff, " +
    "with plain options. When your plan is ready, present it with the tool ExitPlanMode.",
  off: "Plan mode is off. You may change files and run commands.",
};

/** Tells whether the model would take itself to be planning. A note that a summary has hidden counts as never given. */
function isPlanning(lines: readonly string[]): boolean {
  for (const line of lines.toReversed()) {
    const record = line.includes("Plan mode is") || line.includes('"compacted"') ? parseRecord(line) : null;
    if (record?.type === "compacted") return false;
    const text = record?.payload.role === "developer" ? record.payload.content?.[0]?.text : undefined;
    const mode = /^Plan mode is (on|off)\. (Change|You may)/.exec(text ?? "")?.[1];
    if (mode) return mode === "on";
  }
  return false;
}
