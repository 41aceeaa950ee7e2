import type { Message } from "../../chat/message.ts";
import type { TokenCounts } from "../../chat/turn.ts";

/** One record of another program's transcript, with what it says in our terms. */
export interface SourceEntry {
  /** The key is the same each time that the file is read, however it has grown. */
  key: string;
  json: string;
  at?: string;
  message?: Message;
  files?: Uint8Array[];
  /** What this record adds to its turn's usage, on which model, and how large the request was. */
  usage?: SourceUsage;
  /** The user, or an error, cut the turn short here. */
  stops?: boolean;
  /** The subagent that this result names as its source. */
  startedAgent?: string;
  /** In a subagent's entries, this names the subagent, and the tool call that started it, if that is known. */
  agent?: { id: string; callId?: string };
  /** The record stands in the file of the session from which this one was forked. */
  isInherited?: boolean;
  /** It is set where the entry is only an outline: `json` is empty, texts are cut, and `files` is absent. */
  spooled?: (entry: SourceEntry) => SourceEntry;
}

export interface SourceUsage {
  model: string;
  tokens: TokenCounts;
  contextTokens: number;
  /** It is the same in every file that holds a copy of this request, and in no other, so the request counts once. */
  requestId?: string;
  /** The file says that another session made the request. It then counts here only if that session is not imported. */
  isCopy?: boolean;
  /** The program's own figure, in US dollars. */
  costUsd?: number;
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
  /** This sentence says that the chat starts in another file, which was not found. */
  gap?: string;
}

/** What the first records of a file tell. */
export interface Opening {
  sessionId?: string;
  folder?: string;
  /** A name that the program keeps outside the session's file. */
  title?: string;
  /** It is set where the whole file is a subagent's. */
  subagent?: { id: string; parentId?: string; promptDigest?: string };
  /** Titles that this file holds for other chats, by the key of their last record. */
  titles: [key: string, title: string][];
}

export function isConversation({ message }: SourceEntry): boolean {
  return message?.role === "user" || message?.role === "assistant" || message?.role === "summary";
}
