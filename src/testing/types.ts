export interface ScriptedApiOptions {
  script?: Script;
  /** The server takes a free port by default. */
  port?: number;
  /** This is the clock of the prompt cache, in milliseconds. */
  now?: () => number;
  /** The prompt cache is kept in this file, so that it outlives the server as a provider's would. */
  cacheFile?: string;
  /** These context windows, by model name, override the built-in table. */
  contextTokens?: Record<string, number>;
  /** `false` leaves `requests` empty, which keeps memory flat over a long run. */
  record?: boolean;
  models?: Partial<ScriptedModels>;
}

export interface ScriptedApi {
  /** The URL has the form `http://127.0.0.1:PORT`. */
  url: string;
  /** These variables point the Claude binary and the vendors' SDKs here, with a dummy key. */
  env: Record<string, string>;
  /** This lists every model request in arrival order, refused ones too. Token counts are not recorded. */
  requests: RecordedRequest[];
  /** The server also plays ChatGPT's backend under `/backend-api`, and its token service at `/oauth/token`. */
  chatgpt: {
    /** A change to it holds from the next request. */
    plan: ChatgptPlan;
    /** Gives the text of a dummy auth.json for Codex. Its token expires at that time, by default in an hour. */
    login(expiresAt?: number): string;
  };
  /** A change to it holds from the next request. */
  models: ScriptedModels;
  /** Queues replies. They are used before any script, one per accepted request. */
  next(...replies: Reply[]): void;
  /** Adds a script. The newest is asked first, and `undefined` falls through to older ones. */
  use(script: Script): void;
  /** Stops the server and ends stalled connections. */
  close(): Promise<void>;
}

/** At 100 percent of a limit, and with no credits, a model request is refused. `resetsAt` is in epoch seconds. */
export interface ChatgptPlan
  extends Record<"primary" | "secondary", { usedPercent: number; windowMinutes: number; resetsAt: number }> {
  type: string;
  hasCredits: boolean;
  /** Every token is then refused, and so is its refresh. */
  isRevoked: boolean;
}

/** The models that the server lists, and which server it plays in the OpenAI-compatible API. */
export interface ScriptedModels {
  server?: "openai" | "openrouter" | "vllm" | "ollama" | "lmstudio" | "llamacpp";
  list: ListedModel[];
  /** Without these, Anthropic's and Google's lists are not served. */
  claude?: ListedModel[];
  gemini?: ListedModel[];
  /** A local server loads a model with this window, by default 4,096. */
  window?: number;
  /** These are the windows of the models that a local server has loaded, by id. */
  loaded: Record<string, number>;
  /** Every request about models then gets this answer, or none. */
  fault?: "stall" | { status: number; body: string; headers?: Record<string, string> };
  requests: { path: string; apiKey: string | undefined }[];
}

export interface ListedModel {
  id: string;
  /** This is absent for a model that chats. */
  type?: "embedding" | "speech" | "image";
  /** This is the largest window that it can have. */
  contextTokens?: number;
  /** A local server loads it with this window, as for `num_ctx` in a Modelfile. */
  ownWindow?: number;
  vision?: boolean;
  thinking?: "optional" | "always";
  /** These are dollars per million tokens. */
  prices?: { input: number; output: number; cacheRead?: number };
  retiresOn?: string;
}

export type Script = (request: RecordedRequest) => Reply | undefined | Promise<Reply | undefined>;

export type Reply = string | DetailedReply;

export interface DetailedReply {
  thinking?: string;
  text?: string;
  /** `rawInput` is sent as it is, so it can hold broken JSON. A custom tool of OpenAI's takes a text as `input`. */
  toolCalls?: { name: string; input?: unknown; id?: string; rawInput?: string }[];
  /** The answer, or the error, tells of these limits in its headers, as Anthropic's does to a subscriber. */
  claudePlan?: ClaudePlan;
  /** This is sent in place of the vendor's answer, piece by piece. It is a 200 with an event stream by default. */
  raw?: { status?: number; contentType?: string; body: string | string[] };
  /** A chat completion reports this as `usage.cost`, as OpenRouter's does. */
  costUsd?: number;
  /** The server pauses this long between streamed chunks. */
  chunkDelayMs?: number;
  /** The server never answers, or sends the content and hangs without finishing the last block. */
  stall?: "before" | "after";
  /** After the content, the server destroys the socket, ends with no stop event, or sends an error event. */
  breakOff?: "drop" | "end" | "error";
  /** `retryAfter` is in seconds. With `breakOff: "error"`, this is the error sent in mid-stream. */
  error?: { status: number; message?: string; type?: string; retryAfter?: number };
}

/** `utilization` runs from 0 to 1, and `resetsAt` is in epoch seconds. */
export interface ClaudePlan extends Record<"five_hour" | "seven_day", { utilization: number; resetsAt: number }> {
  hasExtraUsage?: boolean;
}

export interface RecordedRequest {
  format: "anthropic" | "openai-chat" | "openai-responses" | "gemini";
  model: string;
  apiKey: string | undefined;
  stream: boolean;
  /** This is the JSON as sent. */
  body: unknown;
  bytes: number;
  system: string;
  /** These are the names of the offered tools. */
  tools: string[];
  /** The messages have one shape for all formats. Tool results sit in a user message. */
  messages: Message[];
  /** This joins all text, tool inputs and tool results of `messages`. */
  text: string;
  /** This is the newest user text block that is not a `<system-reminder>`, trimmed. */
  prompt: string;
  /** These results came after the last assistant message. There are none when the request ends in a fresh prompt. */
  toolResults: { id: string; text: string; isError: boolean }[];
  /** The server answered with this status. It is 200 while stalled. */
  status: number;
  /** This is set when the strict check refused the request, never for a scripted error. */
  refusal?: string;
  /** A local server cut the request to fit its window. The other fields hold the messages that were left. */
  isCut?: boolean;
  /** These count the bytes of tools, system and messages: those found in the cache, and the rest. */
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
