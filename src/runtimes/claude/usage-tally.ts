import type { ModelUsage } from "@anthropic-ai/claude-agent-sdk/core";
import { claudeNameOf } from "../../chat/model.ts";
import { type ModelRequest, promptTokensOf } from "../../chat/pricing.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import type { SessionEvent } from "../runtime.ts";
import { runtimeId } from "./records.ts";

type UsageEvent = Extract<SessionEvent, { type: "usage" }>;
type Counts = Required<TokenCounts>;

export interface ApiUsage
  extends Partial<Record<`${"input" | "output" | "cache_read_input" | "cache_creation_input"}_tokens`, number | null>> {
  cache_creation?: { ephemeral_1h_input_tokens?: number } | null;
  server_tool_use?: { web_search_requests?: number } | null;
}

export function tokensOf(usage: ApiUsage): Counts {
  return {
    inputTokens: usage.input_tokens ?? 0,
    cacheReadTokens: usage.cache_read_input_tokens ?? 0,
    cacheWriteTokens: usage.cache_creation_input_tokens ?? 0,
    cacheWrite1hTokens: usage.cache_creation?.ephemeral_1h_input_tokens ?? 0,
    outputTokens: usage.output_tokens ?? 0,
    webSearches: usage.server_tool_use?.web_search_requests ?? 0,
  };
}

export function tokensOfTotal(usage: ModelUsage): Counts {
  return {
    inputTokens: usage.inputTokens,
    cacheReadTokens: usage.cacheReadInputTokens,
    cacheWriteTokens: usage.cacheCreationInputTokens,
    cacheWrite1hTokens: usage.cacheCreationEphemeral1hInputTokens ?? 0,
    outputTokens: usage.outputTokens,
    webSearches: usage.webSearchRequests,
  };
}

const none = tokensOf({});
const fields = Object.keys(none) as (keyof Counts)[];

function combine(a: TokenCounts, b: TokenCounts, operation: (a: number, b: number) => number): Counts {
  const result = { ...none };
  for (const field of fields) result[field] = operation(a[field] ?? 0, b[field] ?? 0);
  return result;
}

const sumOf = (all: TokenCounts[]): Counts => all.reduce<Counts>((a, b) => combine(a, b, (x, y) => x + y), none);
const isEmpty = (tokens: Counts): boolean => fields.every((field) => tokens[field] === 0);

export function growthOf(now: TokenCounts, before: TokenCounts): Counts {
  return combine(now, before, (all, known) => Math.max(0, all - known));
}

/** The binary's running total for one model. It `isGuess` where the binary knows no price. */
interface Total {
  model: string;
  tokens: Counts;
  usd: number;
  isGuess: boolean;
}

/** A response and the totals may spell one model differently. */
const keyOf = (model: string): string => claudeNameOf(model) ?? model;

function totalsByKey(usages: Record<string, ModelUsage>): Map<string, Total> {
  const totals = new Map<string, Total>();
  for (const [model, usage] of Object.entries(usages)) {
    const other = totals.get(keyOf(model));
    const tokens = sumOf([tokensOfTotal(usage), other?.tokens ?? none]);
    const isGuess = usage.costBasis === "unknown";
    totals.set(keyOf(model), { model, tokens, usd: usage.costUSD + (other?.usd ?? 0), isGuess });
  }
  return totals;
}

/**
 * Reports each request as it streams, so that a turn cut short has its cost. The rest comes from the binary's running
 * totals, which alone cover subagents, compaction and searches, and which hold the binary's own estimate of the cost.
 */
export class UsageTally {
  /** This is the size of the last request. */
  contextTokens = 0;
  turnsEnded = 0;
  private request = { model: "", tokens: none };
  /** All that these totals hold has been reported. */
  private settled = new Map<string, Total>();
  /** These were reported on top of the settled totals. */
  private unsettled: ModelRequest[] = [];

  requestStarted(model: string, usage: ApiUsage): UsageEvent {
    this.request = { model, tokens: none };
    return { ...this.requestEnded({ ...usage, output_tokens: 0 }), main: true };
  }

  /** A reply's end repeats its counts. Some gateways tell the input only there. */
  requestEnded(usage: ApiUsage): UsageEvent {
    const { model, tokens: before } = this.request;
    const tokens = growthOf(tokensOf(usage), before);
    this.request.tokens = sumOf([before, tokens]);
    this.contextTokens = promptTokensOf(this.request.tokens);
    const tellsInputFirst = promptTokensOf(before) === 0 && this.contextTokens > 0;
    return this.report({ model, tokens, promptTokens: this.contextTokens }, tellsInputFirst);
  }

  subagentReplied(model: string, usage: ApiUsage): UsageEvent {
    return this.report({ model: keyOf(model), tokens: tokensOf(usage) });
  }

  /** Keeps what a refresh has added to the totals out of every turn's usage. */
  setAside(model: string, tokens: TokenCounts): void {
    this.report({ model, tokens });
  }

  /** Reports what the totals hold beyond the reports so far. */
  remainder(usages: Record<string, ModelUsage>): UsageEvent[] {
    const grown = [...totalsByKey(usages)].map(([key, total]) => {
      const before = this.settled.get(key);
      return {
        key,
        total,
        tokens: growthOf(total.tokens, before?.tokens ?? none),
        usd: total.usd - (before?.usd ?? 0),
      };
    });
    // A gateway may answer under another name than the totals use, and those tokens must not count twice.
    const strays = this.unsettled.filter(({ model }) =>
      grown.every(({ key, tokens }) => key !== keyOf(model) || isEmpty(tokens)),
    );
    let elsewhere = sumOf(strays.map(({ tokens }) => tokens));
    return grown.flatMap(({ key, total, tokens: all, usd }) => {
      if (isEmpty(all)) return [];
      const earlier = this.unsettled.filter(({ model }) => keyOf(model) === key);
      const told = sumOf(earlier.map(({ tokens }) => tokens));
      const untold = growthOf(all, told);
      const isStray = !isEmpty(elsewhere) && isEmpty(growthOf(elsewhere, untold));
      const tokens = isStray ? growthOf(untold, elsewhere) : untold;
      if (isStray) elsewhere = none;
      const last = earlier.at(-1);
      const promptTokens = promptTokensOf(tokens) || (last && (last.promptTokens ?? promptTokensOf(last.tokens)));
      const event = this.report({ model: last?.model ?? total.model, tokens, promptTokens });
      // The binary's estimate lacks a request that is under way or was cut short.
      if (isStray || !isEmpty(growthOf(told, all))) return [event];
      this.settled.set(key, total);
      this.unsettled = this.unsettled.filter(({ model }) => keyOf(model) !== key);
      return [total.isGuess ? event : { ...event, estimate: { usd, earlier } }];
    });
  }

  /** What the totals lack by now, they will never hold, and it must not hide what a later turn spends. */
  turnEnded(usages: Record<string, ModelUsage>): UsageEvent[] {
    const events = this.remainder(usages);
    this.settled = new Map([...this.settled, ...totalsByKey(usages)]);
    this.unsettled = [];
    this.turnsEnded += 1;
    return events;
  }

  /** The binary starts its totals again after /clear. */
  reset(): void {
    this.settled.clear();
    this.unsettled = [];
  }

  private report(request: ModelRequest, main = false): UsageEvent {
    this.unsettled.push(request);
    return { type: "usage", ...request, model: `${runtimeId}/${request.model}`, main };
  }
}
