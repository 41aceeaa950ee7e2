// We use only this part of the protocol. `codex app-server generate-ts --experimental` prints all of it.

export type UserInput = { type: "text"; text: string } | { type: "image"; url: string };

export interface BackgroundTerminal {
  itemId: string;
  processId: string;
}

export interface CommandItem {
  type: "commandExecution";
  id: string;
  /** This is a shell and its arguments, quoted as one line. */
  command: string;
  cwd: string;
  status: string;
  aggregatedOutput: string | null;
  exitCode: number | null;
}

export interface FileChange {
  path: string;
  kind: { type: "add" | "delete" | "update"; move_path?: string | null };
  /** This holds hunks for an update, and otherwise the whole file. */
  diff: string;
}

export interface PatchItem {
  type: "fileChange";
  id: string;
  changes: FileChange[];
  status: string;
}

export type Item =
  | CommandItem
  | PatchItem
  | { type: "agentMessage"; id: string; text: string; delivery: "async" | null }
  | { type: "userMessage" | "reasoning" | "contextCompaction"; id: string };

export interface TurnError {
  message: string;
  additionalDetails: string | null;
  /** This is the error's name, or an object that maps the name to the API's status. */
  codexErrorInfo: string | Record<string, { httpStatusCode?: number | null }> | null;
}

export interface Turn {
  id: string;
  status: "inProgress" | "completed" | "interrupted" | "failed";
  error: TurnError | null;
}

type TokenUsage = Record<`${"input" | "cachedInput" | "cacheWriteInput" | "output"}Tokens`, number>;

interface HookRun {
  eventName: string;
  status: "running" | "completed" | "failed" | "blocked" | "stopped";
  entries: { text: string }[];
}

export type Account = { type: "chatgpt"; planType: string } | { type: "apiKey" | "amazonBedrock" | "gcp" };

interface LimitWindow {
  usedPercent: number;
  windowDurationMins: number | null;
  /** This is in seconds since the epoch. */
  resetsAt: number | null;
}

export interface RateLimits {
  limitId: string | null;
  limitName: string | null;
  primary: LimitWindow | null;
  secondary: LimitWindow | null;
  credits: { hasCredits: boolean } | null;
}

export interface PlanUsage {
  rateLimits: RateLimits;
  /** This also holds the limits of single models. */
  rateLimitsByLimitId: Record<string, RateLimits> | null;
}

export interface ConfigWarning {
  summary: string;
  details: string | null;
  path?: string;
  range?: { start: { line: number } };
}

export type Notification =
  | { method: "configWarning"; params: ConfigWarning }
  | { method: "warning"; params: { message: string } }
  | { method: "turn/started" | "turn/completed"; params: { turn: Turn } }
  | { method: "item/started" | "item/completed"; params: { item: Item } }
  | { method: "item/commandExecution/outputDelta"; params: { itemId: string; delta: string } }
  | { method: "item/agentMessage/delta"; params: { itemId: string; delta: string } }
  | { method: "item/reasoning/summaryTextDelta"; params: { itemId: string; delta: string; summaryIndex: number } }
  | { method: "thread/tokenUsage/updated"; params: { tokenUsage: { total: TokenUsage } } }
  | { method: "hook/completed"; params: { run: HookRun } }
  | { method: "account/rateLimits/updated"; params: { rateLimits: RateLimits } };

export type Request =
  | {
      method: "item/commandExecution/requestApproval";
      params: { itemId: string; command: string; cwd: string; reason?: string | null };
    }
  | { method: "item/fileChange/requestApproval"; params: { itemId: string } }
  | { method: "item/tool/call"; params: { callId: string; tool: string; arguments: unknown } };

export interface DynamicTool {
  type: "function";
  name: string;
  description?: string;
  inputSchema: object;
}
