import { digest } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import type { Prices } from "../../chat/model.ts";
import { costOf } from "../../chat/pricing.ts";
import type { ImportedRequest } from "../../store/history/requests.ts";
import { type HistoryRows, noRows, type StoredPlace } from "../../store/history/rows.ts";
import type { TurnRow } from "../../store/turns.ts";
import { wholeEntry } from "../reading/spool.ts";
import type { SourceEntry, SourceUsage } from "../reading/transcript.ts";
import type { Job } from "./job.ts";
import { foldIntoTurn, importedTurn } from "./turn-rows.ts";

interface Start {
  chatId: string;
  runtime: string;
  /** This model is for turns with no reply that names one. */
  model: string;
  /** This time is for entries ahead of the first that has a time. */
  time: string;
  lastPosition: number;
  /** The positions of the entries that are already stored, by their keys. Those that are added here join them. */
  places: Map<string, StoredPlace>;
  /** The ids that entries are to keep, by their keys. */
  ids?: ReadonlyMap<string, string>;
}

/** Turns a transcript's entries into the rows of a chat, one branch at a time. */
export class RowMaker {
  /** The end of the branch that is being made. */
  tip: StoredPlace | null = null;
  newTurns = 0;
  /** The size of the records that have not been taken yet. */
  chars = 0;
  private rows = noRows();
  private readonly requests = new Map<string, ImportedRequest>();
  private turn: TurnRow | null = null;
  private time: string;
  private model: string;
  private readonly prices = new Map<string, Prices | null>();

  constructor(
    private readonly start: Start,
    private readonly job: Job,
  ) {
    this.time = start.time;
    this.model = start.model;
  }

  /** There are as many rows as one write should take. */
  get isFull(): boolean {
    return this.chars >= limits.sliceChars || this.rows.entries.length >= limits.sliceRows;
  }

  /** With `turn`, the entries up to the next prompt go on in that stored turn. */
  moveTo(tip: StoredPlace | null, turn: TurnRow | null = null): void {
    this.tip = tip;
    this.turn = turn;
  }

  add(given: SourceEntry): void {
    const entry = wholeEntry(given);
    const { key, json, message, files, agent } = entry;
    const { runtime, places } = this.start;
    const createdAt = entry.at ?? this.time;
    this.time = createdAt;
    const turn = this.turnOf(entry);
    const [id, depth, turnId] = [this.start.ids?.get(key) ?? this.job.newId(), (this.tip?.depth ?? 0) + 1, turn.id];
    const place = { id, depth, turnId };
    const native = { runtime, json, id: key, path: agent && `subagents/${key.slice(0, key.indexOf("/"))}` };
    const [parentId, parentCallId] = [this.tip?.id ?? null, agent?.callId];
    this.rows.entries.push({ id, depth, turnId, parentId, createdAt, message, native, files, parentCallId });
    if (message?.role === "user") Object.assign(turn, { createdAt, startedAt: createdAt });
    turn.lastEntryId = id;
    const usd = entry.usage ? this.costOf(entry.usage) : null;
    foldIntoTurn(turn, entry, usd);
    this.noteRequest(entry, place, usd);
    if (message && !agent) turn.endedAt = createdAt;
    if (this.rows.turns.at(-1) !== turn) this.rows.turns.push(turn);
    this.model = turn.model;
    this.chars += json.length;
    this.tip = place;
    places.set(key, place);
  }

  /** Returns the rows made since the last call. */
  take(): HistoryRows {
    const rows = { ...this.rows, requests: [...this.requests.values()] };
    this.requests.clear();
    this.rows = noRows();
    this.chars = 0;
    return rows;
  }

  /** A prompt starts a turn, unless all that precedes it in this one is bookkeeping. */
  private turnOf({ message }: SourceEntry): TurnRow {
    const isUsed = this.turn?.origin === "user" || this.turn?.status === "done";
    if (this.turn && !(message?.role === "user" && isUsed)) return this.turn;
    this.newTurns += 1;
    const { chatId, lastPosition } = this.start;
    const [id, position, baseId] = [this.job.newId(), lastPosition + this.newTurns, this.tip?.id ?? null];
    this.turn = importedTurn({ id, chatId, position, baseId, model: this.model, createdAt: this.time });
    return this.turn;
  }

  private noteRequest({ usage, agent, isInherited }: SourceEntry, place: StoredPlace, usd: number | null): void {
    if (!usage) return;
    const id = digest(this.start.runtime, usage.requestId ?? place.id).slice(0, 20);
    const agentId = agent ? encodeURIComponent(agent.id.toWellFormed()) : "";
    const key = `${id} ${place.turnId} ${agentId}`;
    const [before, { tokens }] = [this.requests.get(key), usage];
    this.requests.set(key, {
      id,
      turnId: place.turnId,
      agent: agentId,
      isCopy: Number(Boolean(usage.isCopy || isInherited)),
      inputTokens: tokens.inputTokens + (before?.inputTokens ?? 0),
      cacheReadTokens: tokens.cacheReadTokens + (before?.cacheReadTokens ?? 0),
      cacheWriteTokens: tokens.cacheWriteTokens + (before?.cacheWriteTokens ?? 0),
      outputTokens: tokens.outputTokens + (before?.outputTokens ?? 0),
      costUsd: usd === null ? null : usd + (before?.costUsd ?? 0),
    });
  }

  /** A request costs what its model cost on that day. */
  private costOf({ model, tokens, contextTokens, costUsd }: SourceUsage): number | null {
    const key = `${this.time.slice(0, 10)} ${model}`;
    if (!this.prices.has(key)) this.prices.set(key, this.job.deps.catalog.pricesOf(model, new Date(this.time)));
    const prices = this.prices.get(key);
    return costUsd ?? (prices ? costOf(tokens, prices, contextTokens) : null);
  }
}
