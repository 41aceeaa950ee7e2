import { randomUUID } from "node:crypto";
import { setTimeout as delay, setImmediate } from "node:timers/promises";
import type {
  ModelUsage,
  Options,
  Query,
  SDKMessage,
  SDKPartialAssistantMessage,
} from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import type { EngineCallbacks, SessionEvent } from "../runtime.ts";
import { noTokens } from "../transcript.ts";
import { runtimeId } from "./records.ts";

type UsageEvent = Extract<SessionEvent, { type: "usage" }>;

export type ApiUsage = Partial<
  Record<`${"input" | "output" | "cache_read_input" | "cache_creation_input"}_tokens`, number | null>
>;

export function tokensOf(usage: ApiUsage): TokenCounts {
  return {
    inputTokens: usage.input_tokens ?? 0,
    cacheReadTokens: usage.cache_read_input_tokens ?? 0,
    cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
    outputTokens: usage.output_tokens ?? 0,
  };
}

function combine(a: TokenCounts, b: TokenCounts, operation: (a: number, b: number) => number): TokenCounts {
  return {
    inputTokens: operation(a.inputTokens, b.inputTokens),
    cacheReadTokens: operation(a.cacheReadTokens, b.cacheReadTokens),
    cacheWriteTokens: operation(a.cacheWriteTokens, b.cacheWriteTokens),
    outputTokens: operation(a.outputTokens, b.outputTokens),
  };
}

/**
 * Reports each request's input as it starts, so that a turn cut short has its cost, and the rest from the binary's
 * running totals, which alone cover output, subagents and compaction.
 */
export class UsageTally {
  /** This is the size of the last request. */
  contextTokens = 0;
  private readonly reported = new Map<string, TokenCounts>();

  requestStarted(model: string, usage: ApiUsage): UsageEvent {
    const tokens = { ...tokensOf(usage), outputTokens: 0 };
    this.contextTokens = tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens;
    return this.report(model, tokens, true);
  }

  /** A budget cannot wait for the totals, which come only at the turn's end. */
  stepEnded(model: string, outputTokens: number): UsageEvent {
    return this.report(model, { ...noTokens, outputTokens }, false);
  }

  remainder(totals: Record<string, ModelUsage>): UsageEvent[] {
    return Object.entries(totals).map(([model, usage]) => {
      const total = {
        ...usage,
        cacheReadTokens: usage.cacheReadInputTokens,
        cacheWriteTokens: usage.cacheCreationInputTokens,
      };
      const tokens = combine(total, this.reported.get(model) ?? noTokens, (all, told) => Math.max(0, all - told));
      return this.report(model, tokens, false);
    });
  }

  /** Keeps what a refresh has added to the totals out of every turn's usage. */
  setAside(model: string, tokens: TokenCounts): void {
    this.report(model, tokens, false);
  }

  /** The binary starts its totals again after /clear. */
  reset(): void {
    this.reported.clear();
  }

  private report(model: string, tokens: TokenCounts, main: boolean): UsageEvent {
    this.reported.set(
      model,
      combine(this.reported.get(model) ?? noTokens, tokens, (a, b) => a + b),
    );
    return { type: "usage", model: `${runtimeId}/${model}`, tokens, main };
  }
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
        return [{ type: "responding" }, this.usage.requestStarted(model, event.message.usage)];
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
        if (!this.hasCalls) return [];
        return [this.usage.stepEnded(model, event.usage.output_tokens), { type: "stepped" }];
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

  constructor(
    private readonly engine: Pick<EngineCallbacks, "emit" | "beforeRequest">,
    private readonly usage: UsageTally,
    private readonly query: () => Query,
  ) {}

  addTo(options: Options): Options {
    const hold = async ({ agent_id }: { agent_id?: string }): Promise<object> => {
      // The messages that the binary sent ahead of this call may still be on their way through the SDK.
      await setImmediate();
      if (agent_id !== undefined || this.isBehind) await this.reportTotals();
      await this.engine.beforeRequest();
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
    const request = this.query().usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET({ skipBehaviors: true });
    const answer = await Promise.race([request.catch(() => null), delay(limits.usageAnswerMs, null, { ref: false })]);
    // On a subscription, the binary asks Anthropic for the plan's limits each time.
    if (!answer || answer.rate_limits_available) this.nextReadAt = performance.now() + limits.usagePauseMs;
    if (!answer) return;
    // A reply that the totals hold must have been reported first, or it would count twice.
    await setImmediate();
    for (const event of this.usage.remainder(answer.session.model_usage)) this.engine.emit(event);
    this.engine.emit({ type: "stepped" });
  }
}
