export interface ScriptedApiOptions {
  script?: Script;
  /** A free port by default. */
  port?: number;
  /** The clock of the prompt cache, in milliseconds. */
  now?: () => number;
  /** Keeps the prompt cache here, so that it outlives the server as a provider's would. */
  cacheFile?: string;
  /** Context windows by model name, overriding the built-in table. */
  contextTokens?: Record<string, number>;
  /** `false` leaves `requests` empty, which keeps memory flat over a long run. */
  record?: boolean;
}

export interface ScriptedApi {
  /** `http://127.0.0.1:PORT` */
  url: string;
  /** Variables that point the Claude binary and the vendors' SDKs here, with a dummy key. */
  env: Record<string, string>;
  /** Every model request in arrival order, refused ones too. Token counts are not recorded. */
  requests: RecordedRequest[];
  /** Queues replies. They are used before any script, one per accepted request. */
  next(...replies: Reply[]): void;
  /** Adds a script. The newest is asked first, and `undefined` falls through to older ones. */
  use(script: Script): void;
  /** Stops the server and ends stalled connections. */
  close(): Promise<void>;
}

export type Script = (request: RecordedRequest) => Reply | undefined | Promise<Reply | undefined>;

export type Reply = string | DetailedReply;

export interface DetailedReply {
  thinking?: string;
  text?: string;
  /** `rawInput` is sent as it is, so it can hold broken JSON. A custom tool of OpenAI's takes a text as `input`. */
  toolCalls?: { name: string; input?: unknown; id?: string; rawInput?: string }[];
  /** The pause between streamed chunks. */
  chunkDelayMs?: number;
  /** Never answer at all, or send the content and hang without finishing the last block. */
  stall?: "before" | "after";
  /** After the content: destroy the socket, end with no stop event, or send an error event. */
  breakOff?: "drop" | "end" | "error";
  /** `retryAfter` is in seconds. With `breakOff: "error"`, this is the error sent in mid-stream. */
  error?: { status: number; message?: string; type?: string; retryAfter?: number };
}

export interface RecordedRequest {
  format: "anthropic" | "openai-chat" | "openai-responses" | "gemini";
  model: string;
  apiKey: string | undefined;
  stream: boolean;
  /** The JSON as sent. */
  body: unknown;
  bytes: number;
  system: string;
  /** Names of the offered tools. */
  tools: string[];
  /** One view for all formats. Tool results sit in a user message. */
  messages: Message[];
  /** All text, tool inputs and tool results of `messages`, joined. */
  text: string;
  /** The newest user text block that is not a `<system-reminder>`, trimmed. */
  prompt: string;
  /** Results that came after the last assistant message. Empty when the request ends in a fresh prompt. */
  toolResults: { id: string; text: string; isError: boolean }[];
  /** What the server answered; 200 while stalled. */
  status: number;
  /** Set when the strict check refused the request, never for a scripted error. */
  refusal?: string;
  /** Bytes of tools, system and messages: those found in the cache, and the rest. */
  cache: { readBytes: number; uncachedBytes: number };
}

export interface Message {
  role: "user" | "assistant" | "system";
  blocks: Block[];
}

export type Block =
  | { type: "text"; text: string }
  | { type: "thinking"; text: string }
  | { type: "tool_call"; id: string; name: string; input: unknown }
  | { type: "tool_result"; id: string; text: string; isError: boolean }
  | { type: "image" }
  | { type: "other" };
