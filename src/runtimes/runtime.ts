import type { ApprovalAnswer, ApprovalRequest } from "../chat/approval.ts";
import type { BoundSession } from "../chat/binding.ts";
import type { Thinking } from "../chat/chat.ts";
import type { Command } from "../chat/command.ts";
import type { BranchReader, NewEntry } from "../chat/entry.ts";
import type { Draft, Task } from "../chat/event.ts";
import type { LoadedItem, ServerReport } from "../chat/loaded.ts";
import type { McpServers } from "../chat/mcp-servers.ts";
import type { FileBlock } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import type { BillingReport, SignInState } from "../chat/payer.ts";
import type { ModelRequest, UsageReport } from "../chat/pricing.ts";
import type { Permissions } from "../chat/project.ts";
import type { Terminal, TerminalCopy } from "../chat/terminal.ts";
import type { Prompt, TokenCounts } from "../chat/turn.ts";
import type { TranscriptState } from "../continuity/planner.ts";
import type { Keys } from "../text/keys.ts";
import type { ClientTools } from "./client-tools.ts";
import type { Failure } from "./failure.ts";
import type { Overhead } from "./overhead.ts";
import type { Sandbox } from "./sandbox.ts";
import type { ServerTool } from "./server-tools.ts";
import type { Untrusted } from "./untrusted.ts";

/** Runs the agent of one provider. Callers ask what it can do, never what it is called. */
export interface Runtime {
  /** This is the provider's name, as in a model id. */
  readonly id: string;
  readonly capabilities: {
    /** A session is a process, and takes a place in the pool. */
    process: boolean;
    /** The runtime runs on the configured accounts, and so can fail over. */
    accounts: boolean;
    /** The runtime supports `ClientTools`. */
    embedding?: boolean;
    /** The provider says what each request cost, so its models need no prices. */
    reportsCost?: boolean;
  };
  /** This digest changes with the key or the address, which a session keeps from its start. */
  readonly connection?: string;
  /** Imported chats of this format, such as `import:codex`, go on best here. */
  readonly continuesImportsOf?: string;
  /** Tells whether a model gets an attachment's content. It is absent where every model does. */
  takesFile?(file: FileBlock, vision: boolean): boolean;
  /** Gives digests of the tools and options that a session in this folder would start with. */
  digests(scope: SetupScope): Promise<{ toolsDigest: string; optionsDigest: string }>;
  /** Tells what a session in this folder would send beside the messages, by a model's name. It only reads files. */
  overhead?(scope: SetupScope, instructions: string): Promise<(model: string) => Overhead>;
  /** Compares a session's transcript with the log. Under a live process it only checks that the file is there. */
  inspect(
    bound: BoundSession,
    live: boolean,
    log: Pick<EngineCallbacks, "history" | "readFile">,
  ): Promise<TranscriptState>;
  open(start: SessionStart): Promise<Session>;
  /** This is present where no session can refresh the cache. It gives the way to do so, while the runtime has one. */
  refreshOf?(bound: BoundSession): Session["refresh"];
  /** Removes the transcript of a session that will not be resumed. Files that the history names stay. */
  forget(bound: BoundSession): Promise<void>;
  /** Works like `forget`, for a session that the chat may go on with. Gives the bytes that this freed. */
  prune?(bound: BoundSession): Promise<number>;
  /** Removes all that was kept for a session. */
  erase(bound: BoundSession): Promise<void>;
  /** Removes the notes that its agent keeps on a working folder, also in the accounts' own config folders. */
  eraseMemory?(folder: string, configFolders: string[]): Promise<void>;
  /** Lists the slash commands and skills of a session in this folder. */
  commands(scope: SetupScope, sandbox?: Sandbox): Promise<Command[]>;
  /** Lists what a session in this folder loads, and from where. It only reads files. */
  loaded?(scope: SetupScope): Promise<LoadedItem[]>;
  /** Tells who would pay, with no turn and no request to a model. Rejects if the binary cannot be asked. */
  signInState?(account: Account | null): Promise<SignInState>;
  /** Runs one completion with no tools and no session. Rejects with a `FailureError`. */
  complete(request: CompletionRequest): Promise<{ text: string; tokens: TokenCounts; costUsd?: number }>;
  /** Finds out whether the user is signed in, unless that is known. The provider's `problem` then tells. */
  checkSignIn?(): Promise<unknown>;
  /** This is present if people can also run the agent in a terminal. */
  readonly terminal?: TerminalSupport;
}

export interface TerminalSupport {
  copy(start: TerminalStart): Promise<Pick<Terminal, "location" | "args" | "env" | "tokens"> & { copy: TerminalCopy }>;
  /** Reads what was added to the copy, however the terminal ended. */
  read(copy: TerminalCopy): Promise<TerminalTurn[]>;
  forget(copy: TerminalCopy): Promise<void>;
}

interface TerminalStart
  extends Pick<SessionStart, "instructions" | "mcpServers" | "ruleSources" | "untrusted" | "userSetup" | "settings">,
    Pick<EngineCallbacks, "readFile"> {
  folder: string;
  account: Account;
  history: BranchReader;
}

export interface TerminalTurn {
  entries: NewEntry[];
  requests: (ModelRequest & { main: boolean })[];
  /** The terminal was rewound to before this earlier prompt, so this turn replaces it. */
  replaces?: string;
}

export interface Account {
  name: string;
  apiKey: string | null;
  /** The account's owner has signed in within this folder. Null means our own, in the data folder. */
  configFolder: string | null;
  /** This names where the key comes from. */
  source?: string;
  /** The binary signs in as it would in the user's terminal: with their login, tokens, cloud or gateway. */
  usesUserLogin?: boolean;
  /** This changes when the account's owner signs in again. */
  loginStamp?(): string;
}

export interface CompletionRequest {
  model: Model;
  account: Account | null;
  text: string;
  signal: AbortSignal;
}

export interface SessionStart {
  /** This is the binding as it was stored for this start. */
  bound: BoundSession;
  /**
   * `held`: the transcript holds the history up to `bound.transcriptHash`, and nothing was added since.
   * `log`: bring the transcript level with the log. `prose`: start empty, and paste the history.
   */
  from: "held" | "log" | "prose";
  /** This prompt is in the log but has not been sent. The id is empty when the session starts ahead of its prompt. */
  promptId: string;
  /** No prompt will come: the session is to answer the history as it stands. `promptId` is then empty. */
  goesOn?: boolean;
  /** The session is opened for one refresh of the cache, and so runs none of the user's hooks. */
  onlyRefreshes?: boolean;
  account: Account | null;
  thinking: Thinking;
  instructions: string;
  /** These servers are added to those that the folder itself names. A runtime that has no MCP client ignores them. */
  mcpServers?: McpServers;
  ruleSources: RuleSources;
  /** These are the server's own keys, for which a model may have been shown a placeholder. */
  keys?: Keys;
  /** This is absent where the folder is trusted. */
  untrusted?: Untrusted;
  /** This is absent where the user's own set-up is not to be loaded. A login never depends on it. */
  userSetup?: UserSetup;
  /** The session needs none of the folder's skills and MCP servers either, as with a host that has only its own tools. */
  withoutSetup?: boolean;
  /** Tells the project's settings the state of an MCP server. */
  reportServer?(name: string, report: ServerReport): void;
  /** The sandbox confines every command and file tool of the session. */
  sandbox?: Sandbox;
  /** These tools are offered beside the runtime's own. */
  tools?: readonly ServerTool[];
  clientTools?: ClientTools;
  settings: TurnSettings;
  engine: EngineCallbacks;
}

/** These say where the user's own set-up lies. We only ever read it. */
export interface UserSetup {
  claudeFolder: string;
  /** This is .claude.json, which holds the user's MCP servers. */
  claudeFile: string;
  codexFolder: string;
}

/** These decide which instructions, skills, tools and rules a session in a folder gets. */
export interface SetupScope
  extends DenyRules,
    Pick<SessionStart, "mcpServers" | "untrusted" | "userSetup" | "withoutSetup"> {
  folder: string;
  isSandboxed?: boolean;
}

/** These say where Claude Code's settings lie, apart from the working folder's. */
export interface RuleSources {
  home: string;
  /** A worktree lacks the settings of its project's folder that git ignores. */
  projectFolder: string;
  /** The working folder is a copy of these, in which nothing may be changed. */
  originalFolders?: string[];
  /** Deny and ask rules hold from all of the user's config folders, and allow rules from those that `grant`. */
  configFolders: { path: string; grants: boolean }[];
}

/** The tools' digest needs these, because a rule can take a whole tool away. */
export type DenyRules = Pick<SessionStart, "ruleSources"> & Pick<TurnSettings, "denyRules">;

/** These settings may differ from turn to turn of one session. */
export interface TurnSettings {
  model: Model;
  permissions: Permissions;
  allowRules: string[];
  denyRules: string[];
}

export interface ChangingCall {
  id: string;
  /** The call can change only the files at these absolute paths. Null means any file, as with a command. */
  paths: string[] | null;
  /** The text of the call's shell command may tell which files it changed. */
  command?: string;
}

/** The runtime sends the request again by itself after this pause, unless it is told not to. */
export interface ScheduledRetry {
  pauseMs: number;
  /** This says which retry of its request this is, from 1. */
  count: number;
}

/** A session reaches the engine only through this. */
export interface EngineCallbacks {
  /** Events are handled in order. */
  emit(event: SessionEvent): void;
  /** Gives a reader of the branch, with every record emitted so far. Once a turn has started, its prompt is part of it. */
  history(): Promise<BranchReader>;
  readFile(hash: string): Promise<Uint8Array>;
  /**
   * A session awaits this awaited before every tool call that could change something, once it may run and so after any
   * approval.
   */
  beforeTool(call: ChangingCall): Promise<void>;
  /** A session awaits this when such a call has ended. It never comes for a call that is cut off with its turn. */
  afterTool(callId: string): Promise<void>;
  /**
   * A session awaits this before a request that follows tool calls, unless it awaits `history`. It stays pending once a
   * budget has refused the request, and the session is then interrupted or closed.
   */
  beforeRequest(): Promise<void>;
  /**
   * A session calls this when a request has failed. It resolves with true once the request is to be sent again, and what
   * its reply had shown is then discarded. After false the session ends its turn with the failure.
   */
  beforeRetry(failure: Failure, scheduled?: ScheduledRetry): Promise<boolean>;
  /** Requests the user's approval. Denies when `signal` aborts. */
  approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer>;
  /**
   * Adds a summary of the history's oldest part, or with `all` of everything before this turn, to the log. Resolves
   * with false when nothing is left to summarise. Rejects with a `FailureError`.
   */
  summarise(extent: "oldest" | "all", signal: AbortSignal): Promise<boolean>;
}

export interface CacheChoice {
  /** What is written to the cache is to live for an hour. Otherwise the runtime chooses. */
  takesHour: boolean;
}

export interface RefreshRequest extends CacheChoice {
  /** The cache holds this much, until that time. A later request would pay for all of it. */
  contextTokens: number;
  expiresAt: number;
  signal: AbortSignal;
}

/** What a refresh was billed for. `costUsd` is the provider's own figure. */
export interface Refreshed {
  tokens: TokenCounts;
  costUsd?: number;
}

export interface Session {
  /** This is what the start had to write for the runtime. */
  readonly written: { messages: number; bytes: number; transcriptHash: string };
  /** Applies changed settings, also in mid-turn. Resolves with false when they need a new session. */
  apply(settings: TurnSettings): Promise<boolean>;
  /** Tells whether only a new session would find the provider's cache of the history for this prompt and model. */
  needsRestart?(prompt: Prompt, model: Model): Promise<boolean>;
  /** Starts a turn on a prompt that is already in the log, or on none with `goesOn`. `ended` or `exited` follows. */
  send(prompt: Prompt | null, cache?: CacheChoice): Promise<void>;
  /** Renews the provider's cache of the history, also in mid-turn. It runs no tool, and emits nothing. */
  refresh?(request: RefreshRequest): Promise<Refreshed>;
  /** Its refresh runs a hook of the user's, so it is asked only in mid-turn, when no other session has the same prefix. */
  readonly refreshRunsHooks?: boolean;
  /** Offers the running turn another prompt. If the agent takes it in, the session records it under its id. */
  steer(prompt: Prompt): void;
  /** Tells the running turn to end. */
  interrupt(): void;
  /** Ends the session and every process that it started. It emits nothing afterwards. */
  close(): Promise<void>;
  /** This is present if the session reports tasks in the background. */
  readonly taskControl?: TaskControl;
  /** Works like `close`, but leaves the commands that run in the background to the caller. */
  detach?(): Promise<DetachedCommands>;
}

/** Reaches one task in the background. */
export interface TaskControl {
  stopTask(id: string): Promise<void>;
  /** Gives the end of its output as plain text, or null if that cannot be had. */
  outputOf(id: string): Promise<string | null>;
}

/** These commands have outlived their session. */
export interface DetachedCommands extends TaskControl {
  /** Lists those that still run. */
  tasks(): Promise<Task[]>;
  end(): Promise<void>;
}

export type SessionEvent =
  /** The runtime has named its session id: after its start, and again whenever the id changes. */
  | { type: "confirmed"; sessionId: string }
  /** A further request is under way, and its first event is to be timed too, unless the runtime does that. */
  | { type: "requesting"; isTimed?: boolean }
  /** The model has begun to answer, or the runtime is at work on the prompt by itself. */
  | { type: "responding" }
  /**
   * The model has streamed text. `block` tells one block from the next; the records that follow hold the same blocks in
   * order.
   */
  | { type: "delta"; block: string; kind: Draft["kind"]; text: string }
  /** The model has begun a tool call. From here on the prompt is not sent again. */
  | { type: "calling" }
  /** What the present reply has streamed no longer counts. */
  | { type: "discarded" }
  | { type: "records"; entries: NewEntry[]; transcriptHash: string }
  /** `main` is a request that carried the chat's history, unlike a subagent's. `startedAt` is when it was sent. */
  | ({ type: "usage"; main: boolean; startedAt?: number } & UsageReport)
  /** The runtime has learnt who pays, or how much of a plan is left. */
  | ({ type: "billing" } & BillingReport)
  /** A reply has ended in tool calls, so another request will follow. Its usage has been reported. */
  | { type: "stepped" }
  /** The agent has started a turn of its own. */
  | { type: "woke" }
  | { type: "background"; tasks: Task[]; busy: boolean }
  /** `unprompted` ends a turn that began with `woke`. */
  | { type: "ended"; outcome: Outcome; unprompted?: boolean }
  | { type: "exited"; detail: string };

export type Outcome =
  | { status: "done"; reply: string }
  /** A stop is not `clean` when input may still be queued in the process. */
  | { status: "stopped"; clean: boolean }
  | { status: "failed"; failure: Failure };
