import { PassThrough } from "node:stream";
import type {
  Options,
  SDKMessage,
  SDKPartialAssistantMessage,
  SDKResultMessage,
  SessionStore,
} from "@anthropic-ai/claude-agent-sdk/core";
import { messageOf } from "../../base/errors.ts";
import type { NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import type { Payer } from "../../chat/payer.ts";
import { messageOfPrompt, type Prompt } from "../../chat/turn.ts";
import { type Failure, failureOf } from "../failure.ts";
import type {
  CacheChoice,
  DetachedCommands,
  EngineCallbacks,
  Outcome,
  Refreshed,
  RefreshRequest,
  Session,
  SessionEvent,
  SessionStart,
  TaskControl,
  TurnSettings,
} from "../runtime.ts";
import { clearEntry, noticeEntry } from "../transcript.ts";
import { readPayer } from "./account-report.ts";
import { Attribution } from "./attribution.ts";
import { backgroundAfter, noBackground } from "./background.ts";
import { billingOf } from "./billing.ts";
import type { ClaudeConfig } from "./config.ts";
import { prepareConfigFolder } from "./config-folder.ts";
import { goOnReminder } from "./going-on.ts";
import { type Binary, launch } from "./launch.ts";
import type { MarkPrompt } from "./marked-session.ts";
import { McpNotices } from "./mcp-notices.ts";
import { incompleteHash, Mirror, Steering } from "./mirror.ts";
import { permissionModeOf, rulesForBinary, withoutReloading } from "./permission-settings.ts";
import type { TranscriptRecord } from "./records.ts";
import { CacheRefresher } from "./refresh.ts";
import { freshStart, toApiContent, unrecordedPrompt } from "./render.ts";
import { Retries } from "./retries.ts";
import { sessionOptions } from "./session-options.ts";
import { detachedCommands, readTaskOutput } from "./task-output.ts";
import { ToolGate } from "./tool-gate.ts";
import { BetweenRequests, ReplyStream } from "./usage.ts";
import { UsageTally } from "./usage-tally.ts";
import { hookEventsOf, scopeOf, userServersOf } from "./user-setup.ts";

/** The binary sends these, though the SDK's types leave them out. The steering tests pin them. */
type Lifecycle = { type: "command_lifecycle"; command_uuid: string; state: string };

interface RunningTurn {
  unprompted: boolean;
  stream: ReplyStream;
  interrupted: boolean;
  retries: Retries;
  /** The binary has given a request up, and is idle until we have it go on. */
  isPaused?: boolean;
  /** This holds the turn's last result until the binary goes on. */
  reply?: string;
}

/** Translates between one live Claude process and the engine. */
export class ClaudeSession implements Session {
  readonly taskControl: TaskControl;
  readonly refreshRunsHooks: boolean;
  private readonly input = new PassThrough({ objectMode: true });
  private readonly attribution = new Attribution();
  private readonly usage = new UsageTally();
  private readonly cache: CacheRefresher;
  private readonly mcpNotices: McpNotices;
  private readonly betweenRequests: BetweenRequests;
  private readonly gate: ToolGate;
  private readonly mirror: Mirror;
  private readonly binary: Binary;
  private readonly payer: Promise<Payer | null>;
  private settings: TurnSettings;
  /** These are the rules that the binary was last given, as JSON. */
  private rules: string;
  private modelName: string;
  private sessionId: string | null = null;
  private turn: RunningTurn | null = null;
  private background = noBackground;
  private closed = false;
  /** The records of a start from prose replace the native history, so they are held back until the API accepts it. */
  private unanswered: NewEntry[] | null = null;

  constructor(
    config: ClaudeConfig,
    private readonly start: SessionStart,
    readonly written: Session["written"],
    /** This history as text goes ahead of the first prompt. */
    private prose: string | null,
    private readonly markPrompt: MarkPrompt,
    more: Options,
    /** This receives each of the binary's messages after the session has handled it. */
    private readonly observe?: (message: SDKMessage) => void,
  ) {
    this.settings = start.settings;
    this.modelName = start.settings.model.name;
    const sessionStore: SessionStore = {
      // Resuming through `load` would lose skills and CLAUDE.md, so the transcript is a file that we write.
      load: async () => null,
      append: async ({ subpath }, records) => {
        this.record(this.mirror.toEntries(records as TranscriptRecord[], subpath));
        this.turn?.retries.noteRecords();
      },
    };
    const approve: EngineCallbacks["approve"] = async (request, signal) => {
      // The mirror lags, and a user should see a call before being asked about it.
      await this.mirror.recorded(request.callId);
      return start.engine.approve(request, signal);
    };
    this.mcpNotices = new McpNotices(start.reportServer);
    const scope = scopeOf(start, start.bound.folder);
    const folder = start.sandbox
      ? { path: config.configFolder, env: {} }
      : prepareConfigFolder(config, start.account, scope.userSetup);
    this.cache = new CacheRefresher(() => this.binary.query, folder.path);
    const hookEvents = hookEventsOf(scope);
    // A side question ends as a subagent does.
    this.refreshRunsHooks = hookEvents.has("SubagentStop");
    this.gate = new ToolGate(
      {
        start: { ...start, engine: { ...start.engine, approve } },
        env: { ...config.processes.env, ...start.untrusted?.env },
        settings: () => this.settings,
      },
      folder,
      config.upstream.keys,
      hookEvents,
    );
    const engine = {
      emit: (event: SessionEvent) => this.emit(event),
      beforeRequest: () => start.engine.beforeRequest(),
    };
    this.betweenRequests = new BetweenRequests(engine, this.usage, () => this.binary.query);
    const hasTranscript = (start.from !== "prose" && written.bytes > 0) || written.transcriptHash !== "";
    const usual = sessionOptions(start, scope, hasTranscript);
    const options = {
      ...usual,
      ...this.betweenRequests.addTo(this.gate.options),
      ...more,
      env: { ...usual.env, ...more.env },
      sessionStore,
    };
    const hooks = withoutReloading(options.hooks, start.untrusted);
    this.rules = JSON.stringify(Object(usual.settings).permissions);
    this.binary = launch(
      config,
      start.account,
      this.input,
      { ...options, hooks },
      { sandbox: start.sandbox, folder, servers: userServersOf(scope).added },
    );
    this.payer = readPayer(config, start.account, this.binary.query).catch(() => null);
    void this.payer.then((payer) => payer && this.emit({ type: "billing", payer }));
    this.mirror = new Mirror(written.transcriptHash);
    this.taskControl = {
      stopTask: (id) => this.binary.query.stopTask(id),
      outputOf: (id) =>
        readTaskOutput(config, { ...start.bound, sessionId: this.sessionId ?? start.bound.sessionId }, id),
    };
    void this.read();
  }

  async apply(next: TurnSettings): Promise<boolean> {
    const { query } = this.binary;
    const { permissions } = this.settings;
    // The gate goes by these at once, even if the binary cannot take them.
    this.settings = next;
    const rules = rulesForBinary(this.start, next);
    // The context does not fit the new model, and only a new session summarises the history first.
    if (next.model.name !== this.modelName && this.usage.contextTokens > next.model.contextTokens) return false;
    try {
      if (next.model.name !== this.modelName) await query.setModel(next.model.name);
      if (next.permissions !== permissions) await query.setPermissionMode(permissionModeOf(next.permissions));
      if (JSON.stringify(rules) !== this.rules) await query.applyFlagSettings({ permissions: rules });
    } catch {
      return false;
    }
    this.rules = JSON.stringify(rules);
    this.modelName = next.model.name;
    return true;
  }

  async send(given: Prompt | null, cache?: CacheChoice): Promise<void> {
    const prompt = given ?? goOnReminder();
    const { blocks } = messageOfPrompt(prompt);
    if (this.prose !== null) {
      blocks.unshift({ type: "text", text: this.prose });
      this.unanswered = [{ native: freshStart }];
      this.prose = null;
    }
    const message = await this.toUserMessage(prompt, blocks);
    this.turn = this.newTurn(false);
    this.attribution.expect(prompt.id);
    this.mirror.awaitedPrompt = prompt.id;
    this.mirror.steering = new Steering((later) => {
      this.writeSteering(later).catch((error) => this.end({ status: "failed", failure: failureOf(error) }));
    });
    if (cache) await this.cache.setLifetime(cache.takesHour);
    if (this.turn?.interrupted) this.end({ status: "stopped", clean: false });
    else this.input.write(message);
  }

  async refresh(request: RefreshRequest): Promise<Refreshed> {
    const { modelName } = this;
    if (!this.turn && this.sessionId === null) await this.cache.setLifetime(request.takesHour);
    const refreshed = await this.cache.refresh(modelName, request);
    this.usage.setAside(modelName, refreshed.tokens);
    return refreshed;
  }

  steer(prompt: Prompt): void {
    if (this.turn && !this.turn.interrupted && !this.turn.isPaused) this.mirror.steering?.offer(prompt);
  }

  private async writeSteering(prompt: Prompt): Promise<void> {
    const message = await this.toUserMessage(prompt);
    if (!this.turn || this.turn.interrupted) return;
    this.attribution.alsoExpect(prompt.id);
    this.input.write({ ...message, priority: "next" });
  }

  private async toUserMessage(prompt: Prompt, blocks = messageOfPrompt(prompt).blocks): Promise<object> {
    // The binary attaches what a prompt mentions by itself.
    const sent = blocks.filter((block) => block.type !== "file" || !block.mentioned);
    // Only a plain string is read as a slash command.
    const { readFile } = this.start.engine;
    const content = sent.length === 1 ? prompt.text : await this.markPrompt(await toApiContent(sent, readFile), prompt);
    const message = { role: "user", content };
    return { type: "user", uuid: prompt.id, message, origin: { kind: "human" }, parent_tool_use_id: null };
  }

  interrupt(): void {
    if (this.turn) this.turn.interrupted = true;
    // If the binary does not answer, the engine closes the session.
    this.binary.query.interrupt().catch(() => {});
  }

  close(): Promise<void> {
    this.closed = true;
    const isIdle =
      !this.turn && !this.background.busy && !this.mirror.dropsInterruption && !this.mirror.steering?.isOpen;
    // The binary would wait for a refresh, and the next turn for the binary.
    this.cache.cancel();
    return this.binary.end(isIdle ? "close" : "kill");
  }

  async detach(): Promise<DetachedCommands> {
    this.closed = true;
    const commands = this.background.tasks.filter(({ kind }) => kind === "command");
    return detachedCommands(commands, await this.binary.detach(), this.taskControl.outputOf);
  }

  private emit(event: SessionEvent): void {
    if (!this.closed) this.start.engine.emit(event);
  }

  private record(entries: NewEntry[]): void {
    const transcriptHash = this.mirror.missing.hasAny ? incompleteHash : this.mirror.transcriptHash;
    if (this.unanswered) this.unanswered.push(...entries);
    else if (entries.length > 0) this.emit({ type: "records", entries, transcriptHash });
  }

  private noteAccepted(): void {
    const entries = this.unanswered ?? [];
    this.unanswered = null;
    this.record(entries);
  }

  private async read(): Promise<void> {
    let detail = "";
    try {
      for await (const message of this.binary.query) {
        this.cache.observe(message);
        this.betweenRequests.observe(message);
        this.turn?.retries.observe(message);
        this.handle(message);
        this.observe?.(message);
      }
    } catch (error) {
      detail = messageOf(error);
    }
    this.emit({ type: "exited", detail: `${detail} ${this.binary.stderr()}`.trim() });
  }

  private handle(message: SDKMessage | Lifecycle): void {
    switch (message.type) {
      case "stream_event": {
        if (message.parent_tool_use_id) break;
        const admitted = this.attribution.admit(message);
        if (admitted === "overflow") this.end({ status: "failed", failure: { kind: "attribution", detail: "" } });
        else for (const each of admitted) if (each.type === "stream_event") this.handleStream(each);
        break;
      }
      case "assistant":
      case "user":
        if (!message.parent_tool_use_id) this.mirror.missing.noteStreamed(message as TranscriptRecord);
        if (message.type === "assistant" && !message.error) this.record(this.mcpNotices.take());
        break;
      case "command_lifecycle":
        if (message.state === "started") this.attribution.commandStarted(message.command_uuid);
        else if (message.state !== "queued") {
          this.mirror.steering?.commandEnded(message.command_uuid);
          this.endUnlessSteered();
        }
        break;
      case "conversation_reset":
        this.mirror.transcriptHash = "";
        this.usage.reset();
        this.record([clearEntry()]);
        break;
      case "rate_limit_event":
        void this.payer.then((payer) => this.emit({ type: "billing", ...billingOf(message.rate_limit_info, payer) }));
        break;
      case "result":
        this.handleResult(message);
        break;
      case "system":
        this.handleSystem(message);
    }
  }

  private handleSystem(message: Extract<SDKMessage, { type: "system" }>): void {
    switch (message.subtype) {
      case "init":
        this.modelName = message.model;
        this.attribution.turnStarted();
        void this.mcpNotices.check(message.mcp_servers, this.binary.query);
        if (message.session_id !== this.sessionId) this.emit({ type: "confirmed", sessionId: message.session_id });
        this.sessionId = message.session_id;
        if (this.turn) {
          this.turn.reply = undefined;
          break;
        }
        this.turn = this.newTurn(true);
        this.emit({ type: "woke" });
        break;
      case "status":
        if (message.status === "compacting") this.emit({ type: "responding" });
        if (message.status === "requesting") this.emit({ type: "requesting" });
        break;
      case "informational":
        // A hook has ended the turn, which would otherwise show no reply and no cause.
        if (message.prevent_continuation) this.record([noticeEntry(message.content)]);
        break;
      case "task_started":
        if (message.tool_use_id) this.mirror.noteSubagent(message.task_id, message.tool_use_id);
    }
    this.gate.hookRuns.observe(message);
    const before = this.background;
    this.background = backgroundAfter(before, message);
    this.mirror.keepsBrokenReply = this.background.busy;
    if (this.background !== before) this.emit(this.background);
  }

  private handleStream({ event }: SDKPartialAssistantMessage): void {
    if (event.type === "message_start") this.noteAccepted();
    this.turn?.retries.noteReply();
    for (const each of this.turn?.stream.read(event, this.modelName) ?? []) this.emit(each);
  }

  private newTurn(unprompted: boolean): RunningTurn {
    const retries = new Retries(this.start, this.mirror, (failure) => {
      if (this.turn !== turn) return;
      // The binary is interrupted rather than killed, so that it first hands over the records of the tools that it ran.
      this.mirror.dropsInterruption = true;
      this.interrupt();
      setTimeout(() => this.turn === turn && this.end({ status: "failed", failure }), limits.stopGraceMs).unref();
    });
    const turn = { unprompted, retries, stream: new ReplyStream(this.usage), interrupted: false };
    return turn;
  }

  private handleResult(result: SDKResultMessage): void {
    for (const event of this.usage.turnEnded(result.modelUsage ?? {})) this.emit(event);
    const owner = this.attribution.turnEnded(result);
    const { turn } = this;
    if (!turn) return;
    const { awaitedPrompt, steering, missing } = this.mirror;
    const { givenUpAt } = turn.retries;
    if (givenUpAt) this.end({ status: "failed", failure: givenUpAt });
    else if (owner === "earlier") return;
    else if (owner === "stranger") this.end({ status: "failed", failure: { kind: "attribution", detail: "" } });
    else if (result.subtype === "success" && !result.is_error) {
      this.noteAccepted();
      this.record([...missing.takeLost(), ...this.mcpNotices.take()]);
      if (awaitedPrompt && !missing.hasAny) this.record([{ native: unrecordedPrompt(awaitedPrompt) }]);
      this.mirror.awaitedPrompt = null;
      turn.reply = result.result;
      this.endUnlessSteered();
    } else if (turn.interrupted) {
      const holdsMore = awaitedPrompt || this.unanswered || steering?.isOpen || result.queued_turn_count;
      this.end({ status: "stopped", clean: !holdsMore });
    } else {
      const isIdle = !awaitedPrompt && !this.unanswered && !steering?.isOpen && !result.queued_turn_count;
      void this.goOnOrFail(turn, turn.retries.failureOf(result), isIdle);
    }
  }

  /** The binary gives up on an error within a reply. Having it go on keeps its background work, as a new one would not. */
  private async goOnOrFail(turn: RunningTurn, failure: Failure, isIdle: boolean): Promise<void> {
    turn.isPaused = true;
    const goesOn = isIdle && (await this.start.engine.beforeRetry(failure));
    const reminder = goOnReminder();
    const message = await this.toUserMessage(reminder);
    if (this.turn !== turn) return;
    if (!goesOn || turn.interrupted) return this.end({ status: "failed", failure });
    turn.isPaused = false;
    this.attribution.expect(reminder.id);
    this.mirror.missing.forgetStreamed();
    this.input.write(message);
  }

  /** The binary goes straight on to a steering prompt that came after its last tool call. */
  private endUnlessSteered(): void {
    const reply = this.turn?.reply;
    if (reply === undefined) return;
    const { steering } = this.mirror;
    this.record(steering?.takenUnrecorded() ?? []);
    if (!steering?.isOpen) this.end({ status: "done", reply });
  }

  private end(outcome: Outcome): void {
    if (!this.turn) return;
    const { unprompted } = this.turn;
    this.turn = null;
    this.attribution.expect(null);
    this.mirror.missing.forgetStreamed();
    this.mirror.awaitedPrompt = null;
    this.emit({ type: "ended", outcome, unprompted });
  }
}
