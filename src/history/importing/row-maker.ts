import type { Prices } from "../../chat/model.ts";
import { type HistoryRows, noRows, type StoredPlace } from "../../store/history/rows.ts";
import type { TurnRow } from "../../store/turns.ts";
import { wholeEntry } from "../reading/spool.ts";
import type { SourceEntry } from "../reading/transcript.ts";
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
}

/** Turns a transcript's entries into the rows of a chat, one branch at a time. */
export class RowMaker {
  /** The end of the branch that is being made. */
  tip: StoredPlace | null = null;
  newTurns = 0;
  /** The size of the records that have not been taken yet. */
  chars = 0;
  private rows = noRows();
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

  get size(): number {
    return this.rows.entries.length;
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
    const [id, depth, turnId] = [this.job.newId(), (this.tip?.depth ?? 0) + 1, turn.id];
    const place = { id, depth, turnId };
    const native = { runtime, json, id: key, path: agent && `subagents/${key.slice(0, key.indexOf("/"))}` };
    const [parentId, parentCallId] = [this.tip?.id ?? null, agent?.callId];
    this.rows.entries.push({ id, depth, turnId, parentId, createdAt, message, native, files, parentCallId });
    if (message?.role === "user") Object.assign(turn, { createdAt, startedAt: createdAt });
    turn.lastEntryId = id;
    foldIntoTurn(turn, entry, this.pricesOf);
    if (message && !agent) turn.endedAt = createdAt;
    if (this.rows.turns.at(-1) !== turn) this.rows.turns.push(turn);
    this.model = turn.model;
    this.chars += json.length;
    this.tip = place;
    places.set(key, place);
  }

  /** Returns the rows made since the last call. */
  take(): HistoryRows {
    const { rows } = this;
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
    const place = { chatId, position: lastPosition + this.newTurns, baseId: this.tip?.id ?? null };
    this.turn = importedTurn({ id: this.job.newId(), ...place, model: this.model, createdAt: this.time });
    return this.turn;
  }

  /** A turn costs what its model cost on that day. */
  private readonly pricesOf = (model: string): Prices | null => {
    const key = `${this.time.slice(0, 10)} ${model}`;
    if (!this.prices.has(key)) this.prices.set(key, this.job.deps.catalog.pricesOf(model, new Date(this.time)));
    return this.prices.get(key) ?? null;
  };
}
