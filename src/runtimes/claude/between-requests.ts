import { setTimeout as delay, setImmediate } from "node:timers/promises";
import type { Options, Query, SDKMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";
import type { SessionHost } from "../runtime.ts";
import type { UsageTally } from "./usage.ts";

/**
 * Holds the agent, and each subagent, between its tools' results and its next request, until the engine knows all that
 * has been spent. Subagents and compaction stream no usage, so theirs is read from the binary's totals.
 */
export class BetweenRequests {
  private isBehind = false;
  private nextReadAt = 0;

  constructor(
    private readonly host: Pick<SessionHost, "emit" | "beforeRequest">,
    private readonly usage: UsageTally,
    private readonly query: () => Query,
  ) {}

  addTo(options: Options): Options {
    const hold = async ({ agent_id }: { agent_id?: string }): Promise<object> => {
      // The messages that the binary sent ahead of this call may still be on their way through the SDK.
      await setImmediate();
      if (agent_id !== undefined || this.isBehind) await this.reportTotals();
      await this.host.beforeRequest();
      return {};
    };
    const PostToolBatch = [...(options.hooks?.PostToolBatch ?? []), { hooks: [hold], timeout: limits.toolHookSeconds }];
    return { ...options, hooks: { ...options.hooks, PostToolBatch } };
  }

  observe(message: Extract<SDKMessage, { type: "system" }>): void {
    this.isBehind ||= ["task_notification", "compact_boundary"].includes(message.subtype);
  }

  /** If the binary does not answer, the totals still come with the turn's result. */
  private async reportTotals(): Promise<void> {
    if (performance.now() < this.nextReadAt) return;
    this.isBehind = false;
    // The SDK's version is pinned, and the tests of budgets show when this changes.
    const asked = this.query().usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET({ skipBehaviors: true });
    const answer = await Promise.race([asked.catch(() => null), delay(limits.usageAnswerMs, null, { ref: false })]);
    // On a subscription, the binary asks Anthropic for the plan's limits each time.
    if (!answer || answer.rate_limits_available) this.nextReadAt = performance.now() + limits.usagePauseMs;
    if (!answer) return;
    // A reply that the totals hold must have been reported first, or it would count twice.
    await setImmediate();
    for (const event of this.usage.remainder(answer.session.model_usage)) this.host.emit(event);
    this.host.emit({ type: "stepped" });
  }
}
