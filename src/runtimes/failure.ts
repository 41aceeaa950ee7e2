import { messageOf } from "../base/errors.ts";
import { oneLine, shorten } from "../base/text.ts";
import { limits } from "../chat/limits.ts";

export type FailureKind =
  /** The account is at fault. */
  | "limit"
  | "billing"
  | "barred"
  | "authentication"
  /** Unlike a key, a login is renewed outside the server. */
  | "login"
  /** The provider is at fault, for now. */
  | "overload"
  | "connection"
  | "timeout"
  /** The history is at fault: the runtime cannot load it, the API refuses its shape, or it outgrew the window. */
  | "rejected"
  | "too_long"
  /** The process died, or its output matched no prompt of ours. */
  | "process"
  | "attribution"
  /** The model keeps making the same calls, and getting the same results. */
  | "loop"
  | "other";

export interface Failure {
  kind: FailureKind;
  /** These are the provider's or the runtime's own words. */
  detail: string;
  /** This takes the place of the usual remedy for its kind. */
  remedy?: string;
  /** The API asked for this wait. */
  retryAfterMs?: number;
  /** This says what a limit holds for, where the runtime knows. A `subagent` may have run on any model. */
  scope?: "model" | "account" | "subagent";
  /** The runtime has removed the cause, so a new session may send the request again at once. */
  isRepaired?: boolean;
}

export class FailureError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.detail);
  }
}

export function failureOf(error: unknown): Failure {
  return error instanceof FailureError ? error.failure : { kind: "other", detail: messageOf(error) };
}

const aboutMoney = /credit balance|spend limit|spend_limit|insufficient_quota|billing/i;
const aboutLimits = /usage limit|hit your .*limit|rate.?limit/i;
const aboutLength = /prompt is too long|context.{0,20}(length|window|size)|too many tokens|maximum number of tokens/i;
const aboutHistory = /messages[.[:]|tool_use|tool_result|signature|content block|surrogate/i;

/** Sorts an API's refusal by who is at fault. With no status, the request never got a whole answer. */
export function classifyApiError(status: number | null, text: string): FailureKind {
  if (status === 402 || ((status === 400 || status === 429) && aboutMoney.test(text))) return "billing";
  if (status === 429) return "limit";
  if (status === 401) return "authentication";
  if (status === 403) return "barred";
  if (status !== null && status >= 500) return "overload";
  if (status === 413 || aboutLength.test(text)) return "too_long";
  if (aboutLimits.test(text)) return "limit";
  if (status === null) return "connection";
  return status === 400 && aboutHistory.test(text) ? "rejected" : "other";
}

/** A plan's or a month's allowance is used up, which no pause of seconds cures. */
export function isUsageLimit({ kind, detail }: Failure): boolean {
  return kind === "limit" && /usage.limit|hit your .*limit/i.test(detail);
}

const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Reads the wait that a refusal asks for, from its headers or else its body. */
export function retryAfterOf(headers: Record<string, unknown>, body: string, now = Date.now()): number | undefined {
  const header = (name: string): string => String(headers[name] ?? "").trim() || "none";
  const waits = [
    Number(header("retry-after-ms")),
    Number(header("retry-after")) * 1000,
    Date.parse(header("retry-after")) - now,
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
    Number(/"(?:resets_in|retry_after)_seconds":\s*(\d+)/.exec(body)?.[1]) * 1000,
    Number(/"resets_at":\s*(\d+)/.exec(body)?.[1]) * 1000 - now,
    waitInWords(body),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.min(Math.max(0, Math.round(wait)), limits.longestNamedWaitMs);
}

/** Reads "try again in 1.2s", "in 6m0s", "in 250ms" and "retry after 20 seconds". */
function waitInWords(text: string): number {
  const [, span = ""] = /(?:try again|retry) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?){1,3})/i.exec(text) ?? [];
  const parts = [...span.toLowerCase().matchAll(/([\d.]+) ?(ms|milli|[smhd])/g)];
  if (parts.length === 0) return Number.NaN;
  return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (unitMs[unit] ?? 1), 0);
}

/** Fits an API's error text into a failure's `detail`. */
export function detailOf(text: string): string {
  return shorten(oneLine(text), limits.failureDetailChars);
}

export function describeMcpFailure(server: string, cause: string): string {
  const words = shorten(cause, limits.failureDetailChars);
  return `The MCP server "${server}" gave no tools (${words}). Check it in the project's settings.`;
}
