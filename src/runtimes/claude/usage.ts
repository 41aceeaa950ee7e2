import type { ModelUsage } from "@anthropic-ai/claude-agent-sdk/core";
import type { TokenCounts } from "../../chat/turn.ts";
import type { SessionEvent } from "../runtime.ts";
import { runtimeId } from "./records.ts";

type UsageEvent = Extract<SessionEvent, { type: "usage" }>;

type ApiUsage = Record<`${"input" | "output" | "cache_read_input" | "cache_creation_input"}_tokens`, number | null>;

const nothing: TokenCounts = { inputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens: 0 };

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
  /** The size of the last request. */
  contextTokens = 0;
  private readonly reported = new Map<string, TokenCounts>();

  requestStarted(model: string, usage: ApiUsage): UsageEvent {
    const tokens = { ...tokensOf(usage), outputTokens: 0 };
    this.contextTokens = tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens;
    return this.report(model, tokens, true);
  }

  /** A budget cannot wait for the totals, which come only at the turn's end. */
  stepEnded(model: string, outputTokens: number): UsageEvent {
    return this.report(model, { ...nothing, outputTokens }, false);
  }

  remainder(totals: Record<string, ModelUsage>): UsageEvent[] {
    return Object.entries(totals).map(([model, usage]) => {
      const total = {
        ...usage,
        cacheReadTokens: usage.cacheReadInputTokens,
        cacheWriteTokens: usage.cacheCreationInputTokens,
      };
      const tokens = combine(total, this.reported.get(model) ?? nothing, (all, told) => Math.max(0, all - told));
      return this.report(model, tokens, false);
    });
  }

  /** The binary starts its totals again after /clear. */
  reset(): void {
    this.reported.clear();
  }

  private report(model: string, tokens: TokenCounts, main: boolean): UsageEvent {
    this.reported.set(
      model,
      combine(this.reported.get(model) ?? nothing, tokens, (a, b) => a + b),
    );
    return { type: "usage", model: `${runtimeId}/${model}`, tokens, main };
  }
}
