import type { SDKAPIRetryMessage, SDKResultMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";
import { classifyApiError, type Failure } from "../failure.ts";
import type { ApiError } from "./records.ts";

type Retry = Pick<SDKAPIRetryMessage, "attempt" | "retry_delay_ms" | "error_status" | "usage_limit"> & {
  error: string;
};

export function failureOfRetry(retry: Retry): Failure {
  const { error_status: status, retry_delay_ms: delay, usage_limit: limit } = retry;
  const kind = retry.error === "overloaded" ? "overload" : classifyApiError(status, "");
  const failure = { kind, detail: status === null ? "" : `HTTP ${status}` };
  if (limit) return withPlanLimit(failure, limit.rate_limit_type, limit.resets_at);
  // A pause that is longer than the binary's own backoff is the API's retry-after, plus up to a quarter.
  const longestOwn = limits.firstRetryPauseMs * 2 ** (retry.attempt - 1) * (1 + limits.retryJitter);
  return { ...failure, retryAfterMs: delay > longestOwn + 1 ? delay : undefined };
}

/** A plan's limit holds for the whole account, unless its type names a family of models. `resetsAt` is in seconds. */
export function withPlanLimit(failure: Failure, type: string | undefined, resetsAt: number): Failure {
  const retryAfterMs = Math.max(0, resetsAt * 1000 - Date.now());
  return { ...failure, retryAfterMs, scope: /opus|sonnet|haiku/.test(type ?? "") ? "model" : "account" };
}

/** The message that announces a retry has only the status. The API's own message is in the transcript. */
export function withApiMessage(failure: Failure, { status = null, formatted }: ApiError = {}): Failure {
  if (!formatted || failure.detail !== (status === null ? "" : `HTTP ${status}`)) return failure;
  if (status === null) return { ...failure, detail: formatted };
  const words = formatted.replace(/^\d{3}\s*/, "").replace(/\.$/, "");
  // Only the message tells a spend limit from a rate limit.
  const kind = failure.kind === "limit" ? classifyApiError(status, words) : failure.kind;
  return { ...failure, kind, detail: `${words} (${failure.detail})` };
}

export function failureOfResult(result: SDKResultMessage): Failure {
  const detail = result.subtype === "success" ? result.result : result.errors.join(" ");
  switch (result.terminal_reason) {
    case "blocking_limit":
    case "rapid_refill_breaker":
      return { kind: /too long/i.test(detail) ? "too_long" : "limit", detail };
    case "prompt_too_long":
      return { kind: "too_long", detail };
  }
  if (result.subtype !== "success") {
    const isAboutResume = /resume|No conversation found/i.test(`${result.startup_failure_reason} ${detail}`);
    return { kind: isAboutResume ? "rejected" : "other", detail };
  }
  if (/not logged in|please run \/login/i.test(detail)) return { kind: "authentication", detail };
  const kind = classifyApiError(result.api_error_status ?? null, detail);
  // With no status it is a lost connection only if the API was the trouble, and not, say, an image that is too large.
  return { kind: kind === "connection" && !/connect|timed out|stream/i.test(detail) ? "other" : kind, detail };
}
