import type { Message } from "../../chat/message.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import type { LineRecord } from "./json-lines.ts";

/** One record of another program's transcript, with what it says in our terms. */
export interface SourceEntry {
  /** The key is the same each time that the file is read, however it has grown. */
  key: string;
  json: string;
  at?: string;
  message?: Message;
  files?: Uint8Array[];
  /** What this record adds to its turn's usage, on which model, and how large the request was. */
  usage?: { model: string; tokens: TokenCounts; contextTokens: number };
  /** The user, or an error, cut the turn short here. */
  stops?: boolean;
  /** The subagent that this result names as its source. */
  startedAgent?: string;
  /** In a subagent's entries, this names the subagent, and the tool call that started it, if that is known. */
  agent?: { id: string; callId?: string };
}

/** A run of entries with no fork in it. */
export interface SourceBranch {
  /** The entry of an earlier branch from which this one goes on. */
  after: SourceEntry | null;
  entries: SourceEntry[];
}

/** A subagent's own transcript, which is read only when its turn to be stored has come. */
export interface Subagent {
  id: string;
  promptDigest?: string;
  read(): Promise<SourceEntry[]>;
}

export interface Transcript {
  /** The last is the session's own. A resumed session's file starts with records of the one before. */
  sessionIds: string[];
  title?: string;
  titledByUser: boolean;
  /** Each comes after the branch that it leaves. */
  branches: SourceBranch[];
  live: SourceBranch;
  /** Those whose records stand among the chat's own. */
  subagents: Subagent[];
}

/** What the first records of a file tell. */
export interface Opening {
  sessionId?: string;
  folder?: string;
  /** It is set where the whole file is a subagent's. */
  subagent?: { id: string; parentId?: string; promptDigest?: string };
  /** Titles that this file holds for other chats, by the key of their last record. */
  titles: [key: string, title: string][];
}

export interface TranscriptReader {
  add(record: LineRecord): void;
  /** Returns what is known so far, and whether the records to come can add to it. */
  opening(): { opening: Opening; isComplete: boolean };
  finish(): Transcript;
}

export interface Format {
  /**
   * The runtime that its records are stored under. It is never one of ours, so they are kept but not replayed: each
   * model gets the repaired messages, and no signature, id or shape that it might refuse.
   */
  runtime: `import:${string}`;
  recognises(record: LineRecord): boolean;
  newReader(): TranscriptReader;
}

export function isConversation({ message }: SourceEntry): boolean {
  return message?.role === "user" || message?.role === "assistant" || message?.role === "summary";
}
