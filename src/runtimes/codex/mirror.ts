import type { NewEntry } from "../../chat/entry.ts";
import { type Message, textMessage } from "../../chat/message.ts";
import type { Prompt } from "../../chat/turn.ts";
import type { Keys } from "../../text/keys.ts";
import type { SessionEvent } from "../runtime.ts";
import { nextHash, steeringEntry } from "../transcript.ts";
import {
  isModelOutput,
  keptLine,
  type Payload,
  parseRecord,
  readItem,
  type ThreadRecord,
  tokensOf,
} from "./records.ts";

/** Holds what the lines of one turn have shown so far. */
export class TurnRecord {
  readonly drafts = new Drafts();
  /** These prompts were sent and are not in the thread yet. The first of a turn is in the log already. */
  awaited: { prompt: Prompt; isInLog: boolean }[] = [];
  reply = "";
  /** A summary that the user `requested` applies to every model. */
  compacting: "requested" | "needed" | null = null;
  /** This names the last item, if a reply has to follow it. */
  unanswered: "prompt" | "reasoning" | null = null;
  hasOutput = false;
  /** The present reply has made these searches. OpenAI charges for each, and its usage does not count them. */
  webSearches = 0;

  forget(prompt: Prompt): void {
    this.awaited = this.awaited.filter((each) => each.prompt !== prompt);
  }
}

/** Turns the lines that Codex adds to its thread into entries of the log. */
export class Mirror {
  turn = new TurnRecord();
  /** These calls have no result yet. The oldest comes first. */
  readonly openCalls = new Map<string, string>();
  /** This is Codex's id of the last turn whose end is in the thread. */
  endedTurnId: string | undefined;

  constructor(
    private readonly runtime: string,
    private readonly model: string,
    private transcriptHash: string,
    private readonly emit: (event: SessionEvent) => void,
    /** These were redacted in the prompts that Codex got. */
    private readonly keys?: Keys,
  ) {}

  /** Records entries that are not lines of the thread. */
  record(...entries: NewEntry[]): void {
    if (entries.length > 0) this.emit({ type: "records", entries, transcriptHash: this.transcriptHash });
  }

  /** Marks the turn's prompt as dealt with, so that a rewritten thread leaves out what a hook kept from the model. */
  recordRefusedPrompt(): void {
    const id = this.turn.awaited.find(({ isInLog }) => isInLog)?.prompt.id;
    if (id) this.record({ native: { runtime: this.runtime, json: '{"type":"throughline-prompt-refused"}', id } });
  }

  add(lines: string[]): void {
    const entries: NewEntry[] = [];
    for (const line of lines) {
      const record = parseRecord(line);
      if (record?.type === "token_usage_record") {
        this.record(...entries.splice(0));
        const tokens = { ...tokensOf(record.payload), webSearches: this.turn.webSearches };
        this.turn.webSearches = 0;
        this.emit({ type: "usage", model: this.model, tokens, main: !this.turn.compacting });
        if (this.openCalls.size > 0) this.emit({ type: "stepped" });
      }
      const json = record && keptLine(line, record);
      if (!json) continue;
      const makesRoom = record.type === "compacted" && this.turn.compacting === "needed";
      const entry = this.read(record);
      entries.push({ ...entry, native: { ...entry.native, runtime: this.runtime, json } });
      this.transcriptHash = nextHash(this.transcriptHash, json);
      if (!makesRoom) continue;
      // Budgets are checked once the summary is safe in the log, since it has been paid for.
      this.record(...entries.splice(0));
      this.emit({ type: "stepped" });
    }
    this.record(...entries);
  }

  private read({ type, payload }: ThreadRecord): NewEntry {
    const { turn } = this;
    if (type === "response_item") return payload.role === "user" ? this.readPrompt(payload) : this.readItem(payload);
    if (type === "compacted") {
      const onlyFor = turn.compacting === "requested" ? undefined : this.model;
      turn.compacting = null;
      return payload.message ? { message: { ...textMessage("summary", payload.message), onlyFor } } : {};
    }
    if (payload.type === "task_complete" || payload.type === "turn_aborted") {
      this.endedTurnId = payload.turn_id;
      this.openCalls.clear();
    }
    return {};
  }

  /** Codex also speaks in the user's name, so a prompt is known by its text. */
  private readPrompt({ content }: Payload): NewEntry {
    const { turn, runtime } = this;
    const asSent = ({ text }: Prompt): string => (this.keys?.redact(text) ?? text).toWellFormed();
    const found = turn.awaited.find(({ prompt }) => content?.at(-1)?.text === asSent(prompt));
    if (!found) return {};
    const { prompt, isInLog } = found;
    turn.forget(prompt);
    turn.unanswered = "prompt";
    return isInLog ? { native: { runtime, json: "", id: prompt.id } } : steeringEntry(prompt);
  }

  private readItem(item: Payload): NewEntry {
    const { turn } = this;
    const isOutput = isModelOutput(item);
    if (item.type === "web_search_call" && (item.action?.type ?? "search") === "search") turn.webSearches += 1;
    // The summary is written as a reply first.
    if (isOutput && turn.compacting) return {};
    const entry = readItem(item, this.model);
    if (isOutput) {
      turn.hasOutput = true;
      turn.unanswered = item.type === "reasoning" ? "reasoning" : null;
      this.emit({ type: "responding" });
    }
    for (const block of entry.message?.blocks ?? []) {
      if (block.type === "tool_result") this.openCalls.delete(block.callId);
      if (block.type === "tool_call") this.openCalls.set(block.id, block.name);
      if (block.type === "text" && item.role === "assistant") turn.reply = block.text;
    }
    if (isOutput) for (const delta of turn.drafts.finish(item.id, entry.message)) this.emit(delta);
    return entry;
  }
}

type Delta = Extract<SessionEvent, { type: "delta" }>;

/**
 * Tracks a turn's streamed text. An item's pieces come through a pipe and its record through a file, and either may be
 * first.
 */
class Drafts {
  private readonly open = new Map<string, { kind: Delta["kind"]; text: string; part: number }>();
  private readonly finished = new Set<string>();
  private isStopped = false;

  add(id: string, kind: Delta["kind"], piece: string, part = 0): Delta[] {
    if (this.isStopped || this.finished.has(id) || piece === "") return [];
    const draft = this.open.get(id) ?? { kind, text: "", part };
    const text = part === draft.part ? piece : `\n\n${piece}`;
    this.open.set(id, { kind, text: draft.text + text, part });
    return [{ type: "delta", block: id, kind, text }];
  }

  /** Gives the part of a recorded item that has not been streamed yet. */
  finish(id: string | undefined, message: Message | undefined): Delta[] {
    const [block] = message?.blocks ?? [];
    if (id === undefined) return [];
    const { text: streamed = "", part = 0 } = this.open.get(id) ?? {};
    const isSpoken = block?.type === "text" || block?.type === "thinking";
    const isBehind = isSpoken && message?.role === "assistant" && block.text.startsWith(streamed);
    const rest = isBehind ? this.add(id, block.type, block.text.slice(streamed.length), part) : [];
    this.open.delete(id);
    this.finished.add(id);
    return rest;
  }

  discard(): void {
    this.open.clear();
  }

  /** Gives the text that was shown and never recorded. Its record will have a new id, and must not show it again. */
  stop(): string {
    this.isStopped = true;
    return [...this.open.values()].flatMap(({ kind, text }) => (kind === "text" ? text : [])).join("\n\n");
  }
}
