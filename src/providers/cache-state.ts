import { type CacheEntry, type CacheRules, defaultLifetimeMs, ONE_HOUR } from "../chat/cache.ts";
import { filesOf, type Message } from "../chat/message.ts";
import { splitModelId, withoutDate } from "../chat/model.ts";
import type { Payer } from "../chat/payer.ts";
import type { TokenCounts } from "../chat/turn.ts";
import { type ContextRead, readContext } from "../continuity/branch.ts";
import { contextOf, type SpokenEntry } from "../continuity/context.ts";
import { branchAt } from "../store/branch-reader.ts";
import { type CachingTurn, readCachingTurns } from "../store/caches.ts";
import { type Database, parseOrNull } from "../store/schema/tables.ts";
import type { TurnRow } from "../store/turns.ts";
import type { Catalog } from "./catalog.ts";

/** A request that carried the chat's history. */
export interface MainRequest {
  model: string;
  startedAt: number;
  tokens: TokenCounts;
}

/** This much of a turn decides which lifetime it asks of the cache, so a forecast can ask before there is one. */
export type ComingTurn = Pick<TurnRow, "chatId" | "model" | "baseId" | "origin">;

/** Follows the main requests of a running turn, for what they leave in the provider's cache. */
export class MainRequests {
  /** The kept attempt's first request tells whether the cache held. */
  first: MainRequest | null = null;
  last: MainRequest | null = null;
  private lifetimeMs: number | null = null;
  /** A request whose usage is not known yet started at this time. */
  sentAt: number | undefined;

  constructor(private readonly catalog: Catalog) {}

  /** A lifetime counts from a request's start, and some runtimes report its usage only at the reply's end. */
  noteStart(): void {
    this.sentAt = Date.now();
  }

  add(model: string, tokens: TokenCounts, startedAt = this.sentAt ?? Date.now()): void {
    this.sentAt = undefined;
    this.last = { model, startedAt, tokens };
    this.first ??= this.last;
    // Only a write says which lifetime was asked for.
    if (tokens.cacheWriteTokens === 0) return;
    const isForHour = tokens.cacheWrite1hTokens === tokens.cacheWriteTokens;
    this.lifetimeMs = isForHour ? ONE_HOUR : this.catalog.cacheRulesOf(model).lifetimeMs;
  }

  columns(): Partial<Pick<TurnRow, "requestedAt" | "cacheLifetimeMs">> {
    if (!this.last) return {};
    return { requestedAt: new Date(this.last.startedAt).toISOString(), cacheLifetimeMs: this.lifetimeMs };
  }
}

export function payerOf({ payer }: CachingTurn): Payer | null {
  return parseOrNull<Payer>(payer);
}

/** Gives what a turn's last request left in the cache. A turn of the last release has no time but its own. */
export function cacheEntryOf(turn: CachingTurn, rules: CacheRules, hasImages = false): CacheEntry {
  const times = [turn.requestedAt ?? turn.endedAt ?? turn.startedAt, turn.cacheRenewedAt];
  return {
    model: withoutDate(turn.model),
    account: turn.account,
    settings: turn.settingsDigest,
    hasImages,
    tokens: turn.contextTokens,
    touchedAt: Math.max(...times.map((time) => (time === null ? 0 : Date.parse(time)))),
    lifetimeMs: turn.cacheLifetimeMs ?? defaultLifetimeMs(rules, payerOf(turn)?.kind),
  };
}

export function holdImages(messages: readonly Message[]): boolean {
  return messages.some(({ blocks }) => filesOf(blocks).some((it) => it.mediaType.startsWith("image/") && !it.withheld));
}

/** The last request of one of a branch's turns. */
interface PastRequest {
  turn: CachingTurn;
  /** It carried this many messages of the context. */
  messages: number;
  /** The branch leaves the turn before its end, so the request held more than those. */
  isBeyondBranch: boolean;
}

/** What a model would be sent of a branch, and what was sent of it before. */
export interface BranchContext {
  messages: Message[];
  /** The newest comes first. Those before the context's summary or clear are left out, since it no longer starts alike. */
  requests: PastRequest[];
  /** The context starts at a summary or a clear. */
  isSummarised: boolean;
  /** A runtime's record of its own summary holds what it keeps beside it, such as earlier prompts. */
  summaryRecord: { runtime: string | null; bytes: number } | null;
}

/** Reads a branch once, and gives its context for each of these models. */
export async function readBranchContexts(
  db: Database,
  catalog: Catalog,
  headId: string | null,
  models: readonly string[],
): Promise<(model: string) => BranchContext> {
  // One transcript serves every model of a runtime that has a process, and so does a summary in it.
  const appliesTo = (model: string, onlyFor: string): boolean =>
    catalog.runtimeOf(model)?.capabilities.process
      ? splitModelId(onlyFor).provider === splitModelId(model).provider
      : onlyFor === model;
  const recordBytes = new Map<string, number>();
  const read = await readContext(branchAt(db, headId), {
    contextTokens: Math.max(0, ...models.map((model) => catalog.describe(model).contextTokens)),
    needsRecord(outline) {
      recordBytes.set(outline.id, outline.recordBytes);
      return false;
    },
    isTarget: (onlyFor) => models.every((model) => appliesTo(model, onlyFor)),
  });
  const turns = await readCachingTurns(db, [...new Set(read.entries.map(({ turnId }) => turnId))]);
  return (model) => {
    const context = contextOf(read.entries, (onlyFor) => appliesTo(model, onlyFor));
    const summary = context[0]?.message.role === "summary" ? context[0] : null;
    return {
      messages: context.map(({ message }) => message),
      requests: requestsIn(read, context, turns),
      isSummarised: summary !== null || read.entries[0]?.message?.role === "clear",
      summaryRecord: summary && { runtime: summary.native?.runtime ?? null, bytes: recordBytes.get(summary.id) ?? 0 },
    };
  };
}

function requestsIn({ entries }: ContextRead, context: SpokenEntry[], turns: CachingTurn[]): PastRequest[] {
  const summaryAt = context[0]?.message.role === "summary" ? entries.indexOf(context[0]) : -1;
  const isAfterSummary = new Set(entries.slice(summaryAt + 1).map(({ id }) => id));
  const sent = new Map<string, number>();
  const lastReplies = new Map<string, Message>();
  for (const [index, { id, turnId, message }] of context.entries()) {
    const isReply = message.role === "assistant";
    // A turn's last request carried all before its last reply, which may take several entries.
    const startsReply = isReply && context[index - 1]?.message.role !== "assistant";
    if (isReply) lastReplies.set(turnId, message);
    if (!isAfterSummary.has(id)) continue;
    if (startsReply) sent.set(turnId, index);
    else if (!lastReplies.has(turnId)) sent.set(turnId, index + 1);
  }
  const requests = turns.flatMap((turn) => {
    const messages = sent.get(turn.id);
    const hasAnswer = lastReplies.get(turn.id)?.blocks.every(({ type }) => type !== "tool_call");
    return messages === undefined ? [] : [{ turn, messages, isBeyondBranch: turn.status === "done" && !hasAnswer }];
  });
  return requests.sort((a, b) => b.messages - a.messages);
}

/** Gives what each model and account holds of a context, newest first. Nothing is known of an imported turn's cache. */
export function cachesOf(catalog: Catalog, context: BranchContext): (CacheEntry & { turnId: string })[] {
  const firstImageAt = context.messages.findIndex((message) => holdImages([message]));
  const newest = new Map<string, CacheEntry & { turnId: string }>();
  for (const { turn, messages } of context.requests) {
    const key = JSON.stringify([withoutDate(turn.model), turn.account]);
    if (turn.kind === null || newest.has(key)) continue;
    const hasImages = firstImageAt !== -1 && firstImageAt < messages;
    newest.set(key, { ...cacheEntryOf(turn, catalog.cacheRulesOf(turn.model), hasImages), turnId: turn.id });
  }
  return [...newest.values()];
}
