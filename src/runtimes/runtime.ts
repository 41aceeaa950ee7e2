import type { ApprovalAnswer, ApprovalRequest } from "../chat/approval.ts";
import type { BoundSession } from "../chat/binding.ts";
import type { Thinking } from "../chat/chat.ts";
import type { Command } from "../chat/command.ts";
import type { Entry, NewEntry } from "../chat/entry.ts";
import type { Draft, Task } from "../chat/event.ts";
import type { McpServers } from "../chat/mcp-servers.ts";
import type { FileBlock } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import type { Permissions } from "../chat/project.ts";
import type { Terminal, TerminalCopy } from "../chat/terminal.ts";
import type { Prompt, TokenCounts } from "../chat/turn.ts";
import type { TranscriptState } from "../continuity/planner.ts";
import type { Keys } from "../text/keys.ts";
import type { ClientTools } from "./client-tools.ts";
import type { Failure } from "./failure.ts";
import type { Sandbox } from "./sandbox.ts";
import type { ServerTool } from "./server-tools.ts";
import type { Untrusted } from "./untrusted.ts";

/** Runs the agent of one provider. Callers ask what it can do, never what it is called. */
export interface Runtime {
  /** The provider's name, as in a model id. */
  readonly id: string;
  readonly capabilities: {
    /** A session is a process, and takes a place in the pool. */
    process: boolean;
    /** It runs on the configured accounts, and so can fail over. */
    accounts: boolean;
    /** It can work for an `ClientTools`. */
    embedding?: boolean;
  };
  /** The format of the imported chats that go on best here, as in `import:codex`. */
  readonly continuesImportsOf?: string;
  /** Whether a model gets an attachment's content. Absent where every model does. */
  takesFile?(file: FileBlock, vision: boolean): boolean;
  /** Digests of the tools and options that a session in this folder would start with. */
  digests(
    folder: string,
    mcpServers?: McpServers,
    rules?: DenyRules,
  ): Promise<{ toolsDigest: string; optionsDigest: string }>;
  /** Compares a session's transcript with the log. Under a live process it only checks that the file is there. */
  inspect(bound: BoundSession, live: boolean, log: Pick<SessionHost, "history" | "readFile">): Promise<TranscriptState>;
  open(start: SessionStart): Promise<Session>;
  /** Removes the transcript of a session that will not be resumed. Files that the history names stay. */
  forget(bound: BoundSession): Promise<void>;
  /** As `forget`, for a session that the chat may go on with. Gives the bytes that this freed. */
  prune?(bound: BoundSession): Promise<number>;
  /** Removes all that was kept for a session. */
  erase(bound: BoundSession): Promise<void>;
  /** Removes the notes that its agent keeps on a working folder, also in the accounts' own config folders. */
  eraseMemory?(folder: string, configFolders: string[]): Promise<void>;
  /** The slash commands and skills of a session in this folder. */
  commands(folder: string, sandbox?: Sandbox, untrusted?: Untrusted): Promise<Command[]>;
  /** One question with no tools and no session. Rejects with a `FailureError`. */
  ask(question: Question): Promise<{ text: string; tokens: TokenCounts }>;
  /** Present if people can also run its agent in a terminal. */
  readonly terminal?: TerminalSupport;
}

export interface TerminalSupport {
  copy(start: TerminalStart): Promise<Pick<Terminal, "location" | "args" | "env"> & { copy: TerminalCopy }>;
  /** What was added to the copy, however the terminal ended. */
  read(copy: TerminalCopy): Promise<TerminalTurn[]>;
  forget(copy: TerminalCopy): Promise<void>;
}

interface TerminalStart
  extends Pick<SessionStart, "instructions" | "mcpServers" | "ruleSources" | "untrusted" | "settings">,
    Pick<SessionHost, "readFile"> {
  folder: string;
  account: Account;
  history: Entry[];
}

export interface TerminalTurn {
  entries: NewEntry[];
  requests: TokenCounts[];
  /** The earlier prompt that the terminal was rewound to before, so that this turn takes its place. */
  replaces?: string;
}

export interface Account {
  name: string;
  apiKey: string | null;
  /** A folder in which its owner has signed in. Null is our own, in the data folder. */
  configFolder: string | null;
}

export interface Question {
  model: Model;
  account: Account | null;
  text: string;
  signal: AbortSignal;
}

export interface SessionStart {
  /** The binding as it was stored for this start. */
  bound: BoundSession;
  /**
   * `held`: the transcript holds the history up to `bound.transcriptHash`, and nothing was added since.
   * `log`: bring the transcript level with the log. `prose`: start empty, and paste the history.
   */
  from: "held" | "log" | "prose";
  /** The prompt that is in the log but has yet to be sent. Empty when the session starts ahead of its prompt. */
  promptId: string;
  account: Account | null;
  thinking: Thinking;
  instructions: string;
  /** Besides those that the folder itself names. A runtime that has no MCP client ignores them. */
  mcpServers?: McpServers;
  ruleSources: RuleSources;
  /** The server's own, for which a model may have been shown a placeholder. */
  keys?: Keys;
  /** Absent where the folder is trusted. */
  untrusted?: Untrusted;
  /** Where there is one, it confines every command and file tool of the session. */
  sandbox?: Sandbox;
  /** Offered beside the runtime's own. */
  tools?: readonly ServerTool[];
  clientTools?: ClientTools;
  settings: TurnSettings;
  host: SessionHost;
}

/** Where Claude Code's settings lie, apart from the working folder's. */
export interface RuleSources {
  home: string;
  /** A worktree lacks the settings of its project's folder that git ignores. */
  projectFolder: string;
  /** The user's config folders. Deny and ask rules hold from all, and allow rules from those that `grant`. */
  configFolders: { path: string; grants: boolean }[];
}

/** A rule can take a whole tool away. */
export type DenyRules = Pick<SessionStart, "ruleSources"> & Pick<TurnSettings, "denyRules">;

/** What may differ from turn to turn of one session. */
export interface TurnSettings {
  model: Model;
  permissions: Permissions;
  allowRules: string[];
  denyRules: string[];
}

export interface ChangingCall {
  id: string;
  /** The absolute paths of the only files that it can change. Null where it could change any, as a command can. */
  paths: string[] | null;
  /** The shell command that it runs, whose text may tell which files are its work. */
  command?: string;
}

/** The engine, as a session sees it. */
export interface SessionHost {
  /** Events are handled in order. */
  emit(event: SessionEvent): void;
  /** The whole branch, with every record emitted so far. Once a turn has started, its prompt is part of it. */
  history(): Promise<Entry[]>;
  readFile(hash: string): Promise<Uint8Array>;
  /** Awaited before every tool call that could change something, once it may run and so after any approval. */
  beforeTool(call: ChangingCall): Promise<void>;
  /** Awaited when such a call has ended. It never comes for a call that is cut off with its turn. */
  afterTool(callId: string): Promise<void>;
  /**
   * Awaited before a request that follows tool calls, where `history` is not. It stays pending once a budget has refused
   * the request, and the session is then interrupted or closed.
   */
  beforeRequest(): Promise<void>;
  /** Asks the user. Denies when `signal` aborts. */
  approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer>;
  /**
   * Adds a summary of the history's oldest part, or with `all` of everything before this turn, to the log. False when
   * nothing is left to summarise. Rejects with a `FailureError`.
   */
  summarise(extent: "oldest" | "all", signal: AbortSignal): Promise<boolean>;
}

export interface Session {
  /** What the start had to write for the runtime. */
  readonly written: { messages: number; bytes: number; transcriptHash: string };
  /** Takes over changed settings, also in mid-turn. False when that needs a new session. */
  apply(settings: TurnSettings): Promise<boolean>;
  /** Starts a turn on a prompt that is already in the log. An `ended` or `exited` event follows. */
  send(prompt: Prompt): Promise<void>;
  /** Offers the running turn another prompt. If the agent takes it in, the session records it under its id. */
  steer(prompt: Prompt): void;
  /** Asks the running turn to end. */
  interrupt(): void;
  /** Ends the session and every process that it started. It emits nothing afterwards. */
  close(): Promise<void>;
}

export type SessionEvent =
  /** The runtime has named its session id: after its start, and again whenever the id changes. */
  | { type: "confirmed"; sessionId: string }
  /** A further request is under way, and its first event is to be timed too. */
  | { type: "requesting" }
  /** The model has begun to answer, or the runtime is at work on the prompt by itself. */
  | { type: "responding" }
  /** Streamed text. `block` tells one block from the next; the records that follow hold the same blocks in order. */
  | { type: "delta"; block: string; kind: Draft["kind"]; text: string }
  /** The model has begun a tool call. From here on the turn is not tried again. */
  | { type: "calling" }
  | { type: "records"; entries: NewEntry[]; transcriptHash: string }
  /** `main` is a request that carried the chat's history, unlike a subagent's. */
  | { type: "usage"; model: string; tokens: TokenCounts; main: boolean }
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
  /** Not `clean` when input may still be queued in the process. */
  | { status: "stopped"; clean: boolean }
  | { status: "failed"; failure: Failure };
