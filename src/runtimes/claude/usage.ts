import { randomUUID } from "node:crypto";
import { setTimeout as delay, setImmediate } from "node:timers/promises";
import type { Options, Query, SDKMessage, SDKPartialAssistantMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";
import { claudeNameOf } from "../../chat/model.ts";
import type { EngineCallbacks, SessionEvent } from "../runtime.ts";
import type { ApiUsage, UsageTally } from "./usage-tally.ts";

/**
 * A skill or a fallback may have another model answer. A name that is not Anthropic's says nothing of a price, and
 * prices that the owner has set go by the name that was asked for, so that one stands wherever it can.
 */
function answeringModel(asked: string, answered: string): string {
  const [wanted, got] = [claudeNameOf(asked), claudeNameOf(answered)];
  return wanted && got && got !== wanted ? got : asked;
}

/** Reads the API's stream events of one turn, over all its requests. */
export class ReplyStream {
  private request = "";
  private hasCalls = false;

  constructor(private readonly usage: UsageTally) {}

  read(event: SDKPartialAssistantMessage["event"], model: string): SessionEvent[] {
    switch (event.type) {
      case "message_start":
        this.request = randomUUID();
        this.hasCalls = false;
        return [
          { type: "responding" },
          this.usage.requestStarted(answeringModel(model, event.message.model ?? ""), event.message.usage),
        ];
      case "content_block_start":
        if (event.content_block.type !== "tool_use") return [];
        this.hasCalls = true;
        return [{ type: "calling" }];
      case "content_block_delta": {
        const { delta } = event;
        const text = delta.type === "text_delta" ? delta.text : delta.type === "thinking_delta" ? delta.thinking : "";
        const kind = delta.type === "text_delta" ? "text" : "thinking";
        return text ? [{ type: "delta", block: `${this.request}:${event.index}`, kind, text }] : [];
      }
      case "message_delta":
        // The reply ends here and not at message_stop, which the binary also invents for a reply that broke off.
        // The binary runs the calls whatever the stop reason says.
        return [this.usage.requestEnded(event.usage), ...(this.hasCalls ? [{ type: "stepped" } as const] : [])];
      default:
        return [];
    }
  }
}

/**
 * Holds the agent, and each subagent, between its tools' results and its next request, until the engine knows all that
 * has been spent. Subagents and compaction stream no usage, so theirs is read from the binary's totals.
 */
export class BetweenRequests {
  private isBehind = false;
  private nextReadAt = 0;
  /** The subagents' replies tell their input, which stands in for the totals while those are not to be read. */
  private readonly replies = new Map<string, { model: string; usage: ApiUsage; isReported?: boolean }>();

  constructor(
    private readonly engine: Pick<EngineCallbacks, "emit" | "beforeRequest">,
    private readonly usage: UsageTally,
    private readonly query: () => Query,
  ) {}

  addTo(options: Options): Options {
    const hold = async ({ agent_id, agent_type }: { agent_id?: string; agent_type?: string }): Promise<object> => {
      // An agent of no type is a refresh whose calls were refused. It makes no further request, and is no turn's cost.
      if (agent_id !== undefined && !agent_type) return {};
      // The messages that the binary sent ahead of this call may still be on their way through the SDK.
      await setImmediate();
      if (agent_id !== undefined || this.isBehind) await this.reportTotals();
      await this.engine.beforeRequest();
      return {};
    };
    const PostToolBatch = [...(options.hooks?.PostToolBatch ?? []), { hooks: [hold], timeout: limits.toolHookSeconds }];
    return { ...options, hooks: { ...options.hooks, PostToolBatch } };
  }

  observe(message: SDKMessage): void {
    if (message.type === "result") this.replies.clear();
    if (message.type === "assistant" && message.parent_tool_use_id) {
      const { id, model, usage } = message.message;
      if (claudeNameOf(model ?? "") && usage && !this.replies.has(id)) this.replies.set(id, { model, usage });
    }
    if (message.type !== "system" || !["task_notification", "compact_boundary"].includes(message.subtype)) return;
    this.isBehind = true;
    // The next request may take long, or never end.
    void this.readTotals();
  }

  private async reportTotals(): Promise<void> {
    if (await this.readTotals()) this.isBehind = false;
    for (const reply of this.replies.values()) {
      if (!reply.isReported) this.engine.emit(this.usage.subagentReplied(reply.model, reply.usage));
      reply.isReported = true;
    }
    this.engine.emit({ type: "stepped" });
  }

  /** If the binary does not answer, the totals still come with the turn's result. */
  private async readTotals(): Promise<boolean> {
    if (performance.now() < this.nextReadAt) return false;
    const { turnsEnded } = this.usage;
    // The SDK's version is pinned, and the tests of budgets show when this changes.
    const request = this.query().usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET({ skipBehaviors: true });
    const answer = await Promise.race([request.catch(() => null), delay(limits.usageAnswerMs, null, { ref: false })]);
    // On a subscription, the binary asks Anthropic for the plan's limits each time.
    if (!answer || answer.rate_limits_available) this.nextReadAt = performance.now() + limits.usagePauseMs;
    if (!answer) return false;
    // A reply that the totals hold must have been reported first, or it would count twice.
    await setImmediate();
    // A result has brought newer totals, and /clear may have started them again since.
    if (turnsEnded !== this.usage.turnsEnded) return true;
    for (const event of this.usage.remainder(answer.session.model_usage)) this.engine.emit(event);
    this.replies.clear();
    return true;
  }
}
