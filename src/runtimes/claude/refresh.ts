import { setTimeout as delay } from "node:timers/promises";
import type { Query, SDKMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import type { Refreshed, RefreshRequest } from "../runtime.ts";
import { noTokens, refreshQuestion } from "../transcript.ts";
import { readSettingsIn } from "./settings.ts";
import { growthOf, tokensOfTotal } from "./usage-tally.ts";

/** The SDK has this method, though its types leave it out. The tests of refreshes pin it. */
interface SideQuestions {
  askSideQuestion(question: string, options: { signal: AbortSignal }): Promise<unknown>;
}

/**
 * Sets the lifetime of the provider's cache, and renews that cache with a side question. The binary sends such a
 * question after the chat's own prefix, also in mid-turn. It runs no tool for it, and records nothing of it.
 */
export class CacheRefresher {
  private takesHour = false;
  /** This is the refresh that is under way. It is `isMixed` once another request has run beside it. */
  private current: { cancel: AbortController; isMixed: boolean } | null = null;

  constructor(
    private readonly query: () => Query,
    private readonly configFolder: string,
  ) {}

  /** False leaves the choice to the binary. A lifetime in the user's own settings always stands. */
  async setLifetime(takesHour: boolean): Promise<void> {
    if (takesHour === this.takesHour || (takesHour && readSettingsIn(this.configFolder).promptCacheTtl)) return;
    this.takesHour = takesHour;
    await this.query().applyFlagSettings({ promptCacheTtl: takesHour ? "1h" : null });
  }

  cancel(): void {
    this.current?.cancel.abort();
  }

  observe(message: SDKMessage): void {
    const { current } = this;
    if (!current) return;
    if (message.type === "assistant" || message.type === "stream_event") current.isMixed = true;
    if (message.type !== "system") return;
    if (message.subtype === "task_progress") current.isMixed = true;
    // The binary would go on retrying for hours.
    if (message.subtype === "control_request_progress" && message.status === "api_retry") current.cancel.abort();
  }

  /** A side question reports no usage, so that is taken from the growth of the binary's totals. */
  async refresh(model: string, { contextTokens, expiresAt, signal }: RefreshRequest): Promise<Refreshed> {
    const current = { cancel: new AbortController(), isMixed: false };
    this.current = current;
    try {
      await this.serversConnected(signal);
      if (Date.now() >= expiresAt) throw new Error("The cache expired before it could be refreshed.");
      const before = await this.totalsOf(model);
      const query = this.query() as Query & SideQuestions;
      await query.askSideQuestion(refreshQuestion, { signal: AbortSignal.any([signal, current.cancel.signal]) });
      const after = await this.totalsOf(model);
      const tokens = growthOf(after, before);
      return { tokens: current.isMixed ? usualShareOf(tokens, contextTokens) : tokens };
    } finally {
      this.current = null;
    }
  }

  /** A side question does not wait for the MCP servers, whose tools may be part of the cached prefix. */
  private async serversConnected(signal: AbortSignal): Promise<void> {
    while ((await this.query().mcpServerStatus()).some(({ status }) => status === "pending"))
      await delay(limits.refreshClockMs / 4, null, { signal });
  }

  private async totalsOf(model: string): Promise<TokenCounts> {
    const { session } = await this.query().usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET({
      skipBehaviors: true,
    });
    const usage = session.model_usage[model];
    return usage ? tokensOfTotal(usage) : noTokens;
  }
}

/** The totals do not tell a refresh from a subagent's request. What is not taken here stays with the turn. */
function usualShareOf(tokens: TokenCounts, contextTokens: number): TokenCounts {
  return {
    inputTokens: Math.min(tokens.inputTokens, limits.refreshInputTokens),
    cacheReadTokens: Math.min(tokens.cacheReadTokens, contextTokens),
    cacheWriteTokens: 0,
    outputTokens: Math.min(tokens.outputTokens, limits.refreshOutputTokens),
  };
}
