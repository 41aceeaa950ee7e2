import { belongsToSubagent, type Entry } from "../../chat/entry.ts";
import { contextOf, framed, type SpokenEntry } from "../../continuity/context.ts";
import { proseOf } from "../../continuity/prose.ts";
import { repair } from "../../continuity/repair.ts";
import type { EngineCallbacks } from "../runtime.ts";
import { isModelOf, throttle } from "../transcript.ts";
import { codexTarget, itemsOf } from "./content.ts";
import { isModelOutput, keptLine, lineOf, parseRecord, type ThreadRecord } from "./records.ts";

/** The records of an imported Codex chat are stored under this runtime name. */
export const importedRuntime = "import:codex";

/**
 * This marker of ours says that the API refused Codex's records up to here, so their messages replace them. No thread
 * holds it.
 */
export const recordsRefused = '{"type":"throughline-records-refused"}';

interface Line {
  json: string;
  isMessage: boolean;
}

export interface Transcript {
  lines: Line[];
  /** Codex has compacted the thread, so the lines begin later than those of an older file. */
  isPartial: boolean;
  /** This counts what the model would be sent, without files. */
  chars: number;
}

/**
 * Writes a branch as a thread: Codex's own records byte for byte, and everything else as the records that it would have
 * written. The same branch always gives the same bytes, and a longer one only adds to them, except at a summary.
 */
export async function render(
  branch: readonly Entry[],
  runtime: string,
  readFile: EngineCallbacks["readFile"],
): Promise<Transcript> {
  const isOwn = ({ native }: Entry): boolean => native?.runtime === runtime || native?.runtime === importedRuntime;
  const isTarget = isModelOf(runtime);
  const entries = branch.filter((entry) => !belongsToSubagent(entry));
  const breaksThread = (entry: Entry): boolean => {
    const { role, onlyFor } = entry.message ?? {};
    const isOthersSummary = role === "summary" && !isOwn(entry) && (!onlyFor || isTarget(onlyFor));
    return role === "clear" || isOthersSummary || entry.native?.json === recordsRefused;
  };
  const start = entries.findLastIndex(breaksThread) + 1;
  const rest = entries.slice(start);
  const recorded = new Set(rest.flatMap((entry) => (isOwn(entry) ? entry.native?.id : [])));

  const thread = new Thread(readFile);
  let foreign = contextOf(entries.slice(0, start), isTarget).filter(({ id }) => !recorded.has(id));
  for (const entry of rest) {
    await throttle.pass();
    const json = isOwn(entry) ? entry.native?.json : undefined;
    const record = json && parseRecord(json);
    if (record) {
      const line = keptLine(json, record);
      if (!line) continue;
      await thread.addForeign(foreign);
      foreign = [];
      thread.addOwn(entry, line, record);
    } else if (!recorded.has(entry.id)) foreign.push(...contextOf([entry], isTarget));
  }
  await thread.addForeign(foreign);
  return { lines: thread.finish(), chars: thread.chars, isPartial: thread.isCompacted };
}

class Thread {
  chars = 0;
  isCompacted = false;
  private readonly lines: Line[] = [];
  private readonly usedToolIds = new Set<string>();
  /** No reply has followed this reasoning yet. A stop can leave some, and the API refuses it. */
  private unanswered: Line[] = [];
  private readonly dropped = new Set<Line>();

  constructor(private readonly readFile: EngineCallbacks["readFile"]) {}

  addOwn({ message }: Entry, json: string, { type, payload }: ThreadRecord): void {
    const line = { json, isMessage: message !== undefined };
    this.lines.push(line);
    if (type === "compacted") [this.chars, this.isCompacted] = [0, true];
    if (message) this.chars += proseOf([message]).length;
    if (type !== "response_item") return;
    if (payload.call_id) this.usedToolIds.add(payload.call_id);
    if (payload.type === "reasoning") this.unanswered.push(line);
    else if (isModelOutput(payload)) this.unanswered = [];
    else this.dropUnanswered();
  }

  async addForeign(entries: SpokenEntry[]): Promise<void> {
    for (const message of repair(entries.map(framed), codexTarget, this.usedToolIds)) {
      await throttle.pass();
      this.dropUnanswered();
      this.chars += proseOf([message]).length;
      for (const item of await itemsOf(message, this.readFile)) {
        this.lines.push({ json: lineOf("response_item", item, message.entry.createdAt), isMessage: true });
      }
    }
  }

  finish(): Line[] {
    this.dropUnanswered();
    return this.lines.filter((line) => !this.dropped.has(line));
  }

  private dropUnanswered(): void {
    for (const line of this.unanswered.splice(0)) this.dropped.add(line);
  }
}
