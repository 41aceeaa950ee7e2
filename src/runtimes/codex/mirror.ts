import type { NewEntry } from "../../chat/entry.ts";
import { textMessage } from "../../chat/message.ts";
import { messageOfPrompt, type Prompt } from "../../chat/turn.ts";
import type { SessionEvent } from "../runtime.ts";
import { Drafts } from "./drafts.ts";
import {
  isModelOutput,
  keptLine,
  type Payload,
  parseRecord,
  readItem,
  type ThreadRecord,
  tokensOf,
} from "./records.ts";
import { nextHash } from "./thread-file.ts";

/** What the lines of one turn have shown so far. */
export class TurnRecord {
  readonly drafts = new Drafts();
  /** Prompts that were sent, and are not in the thread yet. The first of a turn is in the log already. */
  awaited: { prompt: Prompt; isInLog: boolean }[] = [];
  reply = "";
  /** `asked` by the user, so that the summary is for every model. */
  compacting: "asked" | "needed" | null = null;
  /** The last item, if a reply has to follow it. */
  unanswered: "prompt" | "reasoning" | null = null;
  hasOutput = false;

  forget(prompt: Prompt): void {
    this.awaited = this.awaited.filter((each) => each.prompt !== prompt);
  }
}

/** Turns the lines that Codex adds to its thread into entries of the log. */
export class Mirror {
  turn = new TurnRecord();
  /** The calls that have no result yet, oldest first. */
  readonly openCalls = new Map<string, string>();
  /** Codex's id of the last turn whose end is in the thread. */
  endedTurnId: string | undefined;

  constructor(
    private readonly runtime: string,
    private readonly model: string,
    private transcriptHash: string,
    private readonly emit: (event: SessionEvent) => void,
  ) {}

  /** For entries that are no line of the thread. */
  record(...entries: NewEntry[]): void {
    if (entries.length > 0) this.emit({ type: "records", entries, transcriptHash: this.transcriptHash });
  }

  add(lines: string[]): void {
    const entries: NewEntry[] = [];
    for (const line of lines) {
      const record = parseRecord(line);
      if (record?.type === "token_usage_record") {
        this.record(...entries.splice(0));
        this.emit({ type: "usage", model: this.model, tokens: tokensOf(record.payload), main: !this.turn.compacting });
        if (this.openCalls.size > 0) this.emit({ type: "stepped" });
      }
      const json = record && keptLine(line, record);
      if (!json) continue;
      const entry = this.read(record);
      entries.push({ ...entry, native: { ...entry.native, runtime: this.runtime, json } });
      this.transcriptHash = nextHash(this.transcriptHash, json);
    }
    this.record(...entries);
  }

  private read({ type, payload }: ThreadRecord): NewEntry {
    const { turn } = this;
    if (type === "response_item") return payload.role === "user" ? this.readPrompt(payload) : this.readItem(payload);
    if (type === "compacted") {
      const onlyFor = turn.compacting === "asked" ? undefined : this.model;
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
    const found = turn.awaited.find(({ prompt }) => content?.at(-1)?.text === prompt.text.toWellFormed());
    if (!found) return {};
    const { prompt, isInLog } = found;
    turn.forget(prompt);
    turn.unanswered = "prompt";
    return isInLog
      ? { native: { runtime, json: "", id: prompt.id } }
      : { id: prompt.id, message: messageOfPrompt(prompt) };
  }

  private readItem(item: Payload): NewEntry {
    const { turn } = this;
    const isOutput = isModelOutput(item);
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
