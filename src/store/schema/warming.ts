import type { PauseKind } from "../../continuity/refresh-policy.ts";

export interface WarmingTables {
  /**
   * A row is a time without requests that was long enough to ask for a refresh. Its refreshes are the rows of `spending`
   * that name it. Like those, it holds no words and outlives its chat.
   */
  pauses: {
    id: string;
    /** This turn left the cache, in this chat. */
    turnId: string;
    chatId: string;
    model: string;
    /** It is null where the pause says nothing of the user's habits. */
    kind: PauseKind | null;
    contextTokens: number;
    lifetimeMs: number;
    pausedAt: string;
    /** The cache expires then, with the refreshes so far. */
    heldUntil: string;
    /** The next request started then. */
    endedAt: string | null;
    refreshes: number;
    /** These attempts have failed since the last refresh. One that is under way counts as failed. */
    failures: number;
    /** No server may try a refresh before this time. */
    claimedUntil: string | null;
    dearestUsd: number;
    /** A miss would cost this much more than a hit. */
    missUsd: number;
    /** The refreshes prevented that miss. */
    hasSaved: number;
  };
  keptWarm: { chatId: string; until: string };
}
