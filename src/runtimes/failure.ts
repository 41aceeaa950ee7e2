import { oneLine, shorten } from "../base/text.ts";
import { limits } from "../chat/limits.ts";
import { messageOf } from "../chat/problem.ts";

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
  | "other";

export interface Failure {
  kind: FailureKind;
  /** These are the provider's or the runtime's own words. */
  detail: string;
  /** This takes the place of the usual remedy for its kind. */
  remedy?: string;
  /** The API asked for this wait. */
  retryAfterMs?: number;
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

/** Fits an API's error text into a failure's `detail`. */
export function detailOf(text: string): string {
  return shorten(oneLine(text), limits.failureDetailChars);
}

export function describeMcpFailure(server: string, cause: string): string {
  const words = shorten(cause, limits.failureDetailChars);
  return `The MCP server "${server}" gave no tools (${words}). Check it in the project's settings.`;
}
