import type { SDKMessage, SDKRateLimitInfo, SDKResultMessage } from "@anthropic-ai/claude-agent-sdk/core";
import type { Failure } from "../failure.ts";
import type { SessionStart } from "../runtime.ts";
import { failureOfResult, failureOfRetry, withApiMessage, withPlanLimit } from "./failures.ts";
import type { Mirror } from "./mirror.ts";

/**
 * Follows the failed requests of one turn. The binary times its own retries, and would go on for hours. The engine shows
 * each, and says when to stop.
 */
export class Retries {
  private lastFailure: Failure | undefined;
  /** The binary is about to send a request again after this failure. */
  private retrying: Failure | undefined;
  /** The API has refused a request over this limit of the plan. */
  private planLimit: SDKRateLimitInfo | undefined;

  constructor(
    private readonly start: Pick<SessionStart, "account" | "engine">,
    private readonly mirror: Mirror,
    /** It is called once, when no further request is to be sent. */
    private readonly onGiveUp: (failure: Failure) => void,
  ) {}

  /** The failure at which the turn was given up, if it was. */
  get givenUpAt(): Failure | undefined {
    return this.lastFailure && withApiMessage(this.lastFailure, this.mirror.apiError);
  }

  observe(message: SDKMessage): void {
    if (message.type === "rate_limit_event")
      this.planLimit = message.rate_limit_info.status === "rejected" ? message.rate_limit_info : undefined;
    if (message.type === "system" && message.subtype === "api_retry") void this.ask(failureOfRetry(message), message);
    if (message.type === "tool_progress" && message.subagent_retry) {
      const { error_category: error, ...retry } = message.subagent_retry;
      void this.ask({ ...failureOfRetry({ ...retry, error }), scope: "subagent" }, retry);
    }
  }

  noteReply(): void {
    this.retrying = undefined;
  }

  noteRecords(): void {
    const { retrying, mirror } = this;
    if (mirror.hasDroppedReply) this.giveUp({ kind: "connection", detail: "The reply broke off again and again." });
    // Only the API's words tell a spend limit from a rate limit, and their record comes after the retry is announced.
    if (retrying && withApiMessage(retrying, mirror.apiError).kind === "billing") this.giveUp(retrying);
  }

  /** Gives the failure on which the binary has ended the turn by itself. */
  failureOf(result: SDKResultMessage): Failure {
    const failure = failureOfResult(result);
    const { rateLimitType, resetsAt } = (failure.kind === "limit" && this.planLimit) || {};
    return resetsAt ? withPlanLimit(failure, rateLimitType, resetsAt) : failure;
  }

  private async ask(failure: Failure, retry: { attempt: number; retry_delay_ms: number }): Promise<void> {
    const { start, mirror } = this;
    if (this.lastFailure) return;
    // The binary refreshes a login before it retries.
    if (failure.kind === "authentication" && retry.attempt === 1 && !start.account?.apiKey) return;
    if (failure.scope !== "subagent") {
      this.retrying = failure;
      // What a reply that broke off had streamed is never recorded.
      mirror.missing.forgetStreamed();
    }
    const worded = retry.attempt > 1 ? withApiMessage(failure, mirror.apiError) : failure;
    const scheduled = { pauseMs: Math.round(retry.retry_delay_ms), count: retry.attempt };
    if (!(await start.engine.beforeRetry(worded, scheduled))) this.giveUp(failure);
  }

  private giveUp(failure: Failure): void {
    if (this.lastFailure) return;
    this.lastFailure = failure;
    this.onGiveUp(failure);
  }
}
