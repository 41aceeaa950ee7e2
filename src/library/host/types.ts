import type { ApprovalRequest } from "../../chat/approval.ts";
import type { Chat, Thinking } from "../../chat/chat.ts";
import type { TextBlock, ToolCallBlock } from "../../chat/message.ts";
import type { Problem } from "../../chat/problem.ts";
import type { Continuity, FinalStatus, Turn, Usage } from "../../chat/turn.ts";
import type { ToolDefinition } from "../../runtimes/client-tools.ts";
import type { TurnStream } from "../stream.ts";
import type { TurnEvent } from "../turn-events.ts";
import type { TurnOptions } from "../turn-options.ts";

/** Conversations whose history a host keeps. The host names each by a key of its own, such as its session's id. */
export interface Conversations {
  /** Asks for the reply to a list of messages. Calls on one key run one after the other. */
  stream(call: HostCall): TurnStream<HostReply>;
  /** Says why the next list will differ from the last. If it does not differ after all, this is forgotten. */
  record(key: string, change: HostChange): Promise<void>;
  /** Ends the conversation's process, and stops a call that is under way. The next call resumes where it was. */
  close(key: string): Promise<void>;
  /** The chat that holds the conversation's log, to read, export or erase. Returns null before its first call. */
  chatOf(key: string): Promise<Chat | null>;
}

export interface HostCall extends TurnOptions {
  key: string;
  /** The whole conversation. It ends in a prompt, or in the results of the last reply's tool calls. */
  messages: readonly HostMessage[];
  /** A changed one reaches the model as an appended message, so that the cache holds. */
  system?: string;
  /** The host runs them: the reply ends at the model's calls, and the next list brings the results. */
  tools?: readonly ToolDefinition[];
  /** The model, as `provider/model`. The default is the one of the last call, or else the project's. */
  model?: string;
  /** The default is that of the last call. */
  thinking?: Thinking;
  /** Also gives the agent its own tools and system prompt, as in any chat of the project. */
  builtInTools?: boolean;
  /**
   * The first call puts the conversation's chat in this project, which sets its drive mode and folder. The default is
   * Scratch.
   */
  projectId?: string;
  /** The first call makes the conversation and any import of this pi session's file one chat. */
  piSessionId?: string;
}

/** Fields that are not named here, such as times and ids, are ignored. */
export type HostMessage =
  | { role: "user"; content: string | readonly (TextBlock | HostFile)[] }
  | { role: "assistant"; content: string | readonly ReplyBlock[] }
  | { role: "tool"; content: readonly HostToolResult[] };

export type ReplyBlock = { type: "text" | "thinking"; text: string } | ToolCallBlock;

/** An image, a PDF or text, judged by its content. */
export interface HostFile {
  type: "file";
  /** The bytes, or their base64. */
  data: Uint8Array | string;
  name?: string;
}

export interface HostToolResult {
  type: "tool_result";
  callId: string;
  content: string | readonly (TextBlock | HostFile)[];
  isError?: boolean;
}

export interface HostReply {
  /** `tool_calls`: run the calls in `message`, and call again with their results. The others are a turn's. */
  status: "tool_calls" | FinalStatus;
  /** The host appends this to its list. It holds exactly what the events carried. */
  message: { role: "assistant"; content: ReplyBlock[] };
  /** The message's text. */
  text: string;
  error: Turn["error"];
  /** How this call continued. It is null only where its provider has left the configuration. */
  continuity: Continuity | null;
  /** The history did not fit in this call, so from now on the model sees a summary of its oldest part. */
  summarised?: true;
  /** The usage covers this call alone. */
  usage: Usage;
  chatId: string;
  /** The calls of one round of tools share a turn. */
  turnId: string;
}

/** What a call sends over HTTP. The last event is a `reply` or a `problem`. */
export type HostEvent =
  | TurnEvent
  | { type: "approval"; approvalId: string; request: ApprovalRequest }
  | { type: "reply"; reply: HostReply }
  | ({ type: "problem" } & Pick<Problem, "kind" | "detail" | "remedy">);

export type HostChange =
  /** The host has replaced old messages by a summary, or has moved to another branch of its tree. */
  | { cause: "compaction" | "branch" }
  /** This is a new conversation that starts from another. With `from`, that one's key, the two share their cache. */
  | { cause: "fork"; from?: string };
