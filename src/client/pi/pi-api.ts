import type { Continuity } from "../../chat/turn.ts";

// These are the parts of pi that the extension uses. It imports nothing of pi, whose forks publish under other names.

export interface PiApi {
  registerProvider(name: string, provider: PiProvider): void;
  setThinkingLevel(level: string): void;
  on(
    event: "session_start" | "model_select" | "agent_end" | "session_shutdown",
    handler: (event: unknown, context: PiContext) => void | Promise<void>,
  ): void;
}

export interface PiProvider {
  name: string;
  api: string;
  baseUrl: string;
  apiKey: string;
  models: PiModel[];
  streamSimple(model: { id: string; reasoning: boolean }, request: PiRequest, options?: PiOptions): PiStream;
}

export interface PiModel {
  id: string;
  name: string;
  reasoning: boolean;
  input: ("text" | "image")[];
  cost: PiAmounts;
  contextWindow: number;
  maxTokens: number;
}

export interface PiContext {
  cwd: string;
  hasUI: boolean;
  ui: { notify(message: string, level: "info" | "warning"): void };
  sessionManager: PiSession;
  model?: { provider: string; reasoning: boolean };
  modelRegistry: { find(provider: string, id: string): { reasoning: boolean } | undefined };
}

export interface PiSession {
  getSessionId(): string;
  getHeader(): { parentSession?: string } | null;
  /** These are the entries of all branches, in the order in which they were written. */
  getEntries(): PiEntry[];
  getBranch(): PiEntry[];
}

export interface PiEntry {
  type: string;
  id: string;
  message?: PiMessage;
  provider?: string;
  modelId?: string;
  thinkingLevel?: string;
}

/** Later versions leave the prompt and the tools out, and put them into system messages. */
export interface PiRequest {
  systemPrompt?: string;
  messages: PiMessage[];
  tools?: PiTool[];
}

interface PiTool {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** Each changes what the ones before it have set up. A section that is null is removed. */
interface PiSystemMessage {
  role: "system";
  content: string | { text: string }[];
  sections?: Record<string, string | null>;
  toolsAdded?: PiTool[];
  toolsRemoved?: { name: string }[];
}

export interface PiOptions {
  signal?: AbortSignal;
  sessionId?: string;
  reasoning?: string;
  cacheRetention?: string;
  maxTokens?: number;
  /** Only senpi gives this. */
  streamKind?: "main" | "auxiliary";
}

export type PiMessage =
  | { role: "user"; content: string | PiContent[] }
  | { role: "toolResult"; toolCallId: string; content: PiContent[]; isError: boolean }
  | PiSystemMessage
  | PiReply;

export type PiContent = { type: "text"; text: string } | { type: "image"; data: string };

export interface PiReply {
  role: "assistant";
  content: PiBlock[];
  api: string;
  provider: string;
  model: string;
  usage: PiAmounts & { totalTokens: number; cost: PiAmounts & { total: number } };
  stopReason: "stop" | "length" | "toolUse" | "error" | "aborted";
  errorMessage?: string;
  timestamp: number;
  /** This field is ours, and pi saves it with the reply. */
  throughline?: { sessionId: string; chatId: string; continuity: Continuity | null };
}

export type PiBlock =
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string; redacted?: boolean }
  | {
      type: "toolCall";
      id: string;
      name: string;
      arguments: Record<string, unknown>;
      /** This field is ours. It keeps the arguments that came as JSON in a string, which pi parses in place. */
      unparsed?: Record<string, unknown>;
    };

interface PiAmounts {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export interface PiEvent {
  type: string;
  [field: string]: unknown;
}

interface PiStream extends AsyncIterable<PiEvent> {
  result(): Promise<PiReply>;
}
