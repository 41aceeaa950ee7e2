import { crc32 } from "node:zlib";
import { textMessage, textOf } from "../../chat/message.ts";
import { callBlock, modelIdOf, noRecord, spoken } from "./blocks.ts";
import { type Fields, fieldsIn, isFields, listIn, stringIn, timeIn } from "./fields.ts";
import { isSummary, partsOf, readParts, readPrompt, readReply, readResult, usageOf } from "./gemini-message.ts";
import type { LineRecord } from "./json-lines.ts";
import { Keys } from "./keys.ts";
import type { RecordReader } from "./line-format.ts";
import { type Step, Steps } from "./steps.ts";
import { digestOfPrompt } from "./subagents.ts";
import { isConversation, type Opening, type SourceEntry, type SourceUsage, type Transcript } from "./transcript.ts";
import { countMore } from "./usage.ts";

/** A prompt or a reply that leads to the present. A compression writes it again under another id. */
interface Said {
  ids: unknown[];
  step: Step;
  promptKey?: string;
}

/**
 * Gemini CLI writes a message again each time that it gains a call, a result or its usage. Each of those pieces is an
 * entry, made when it is first seen, so what was stored of a growing file never has to change.
 */
export class GeminiReader implements RecordReader {
  private readonly steps = new Steps();
  private readonly keys = new Keys();
  private readonly pieces = new Set<string>();
  /** The entry that holds each message's text, and that text's checksum, by the message's id. */
  private readonly texts = new Map<string, { entry: SourceEntry; checksum: number }>();
  private readonly counted = new Map<string, SourceUsage>();
  private readonly copies = new Set<unknown>();
  /** The key of each call that has no result yet, by its id. */
  private readonly openCalls = new Map<unknown, string>();
  private readonly path: Said[] = [];
  /** A summary is followed by copies of the messages that it does not cover, and then by a record that is no message. */
  private compression: { summary: Fields; promptIds: unknown[] } | undefined;
  private readonly found: Opening = { titles: [] };
  private made: SourceEntry[] = [];
  private hasMessage = false;
  private title: string | undefined;

  add({ fields: record, json }: LineRecord): SourceEntry[] {
    if (json === noRecord) return [];
    this.made = [];
    if (typeof record.id === "string") {
      this.revise(record.id, record);
      this.addMessage(record);
    } else this.addChange(record);
    if (this.made.length === 0) this.addPiece(this.keys.ofText(json), record, {});
    // The line is kept once, with the first entry that it made.
    Object.assign(this.made[0] ?? {}, { json });
    return this.made;
  }

  opening(): ReturnType<RecordReader["opening"]> {
    return { opening: this.found, isComplete: this.hasMessage };
  }

  finish(): Transcript {
    const sessionIds = this.found.sessionId ? [this.found.sessionId] : [];
    return { sessionIds, title: this.title, titledByUser: false, ...this.steps.finish(), subagents: [] };
  }

  private addChange(record: Fields): void {
    const header = isFields(record.$set) ? record.$set : record;
    this.found.sessionId ??= stringIn(header.sessionId);
    this.title = stringIn(header.summary) ?? this.title;
    if (header.kind === "subagent") this.found.subagent ??= { id: this.found.sessionId ?? "" };
    for (const message of listIn(header.messages)) this.addMessage(message);
    if (this.compression && !("lastUpdated" in header && !header.messages)) this.addSummary(this.compression);
    else if (record.$rewindTo) this.rewindTo(this.path.findIndex(({ ids }) => ids.includes(record.$rewindTo)));
    else this.remove(fieldsIn(record.$patch).removeIds);
  }

  private addMessage(message: Fields): void {
    const { id, type } = message;
    const isNew = !this.pieces.has(String(id)) && !this.copies.has(id);
    // A copy names no model, so this reply shows that the user only pasted a summary.
    if (this.compression && isNew && message.model) {
      this.addPrompt(this.compression.summary);
      this.compression = undefined;
    }
    if (isNew && isSummary(message)) {
      this.compression = { summary: message, promptIds: [] };
      // Where a file starts with a summary, the messages after it repeat nothing.
      if (this.path.length === 0) this.addSummary(this.compression);
    }
    if (isNew && this.compression) {
      this.copies.add(id);
      const isPrompt = type === "user" && readPrompt(message)[0]?.message?.role === "user";
      if (isPrompt && message !== this.compression.summary) this.compression.promptIds.push(id);
    }
    if (this.copies.has(id)) return;
    if (type === "gemini") this.addReply(message);
    else if (isNew && type === "user") this.addPrompt(message);
    else if (isNew) this.addNotice(message);
  }

  private addPrompt(message: Fields): void {
    const key = String(message.id);
    const parts = partsOf(message.content);
    const responses = parts.filter(({ functionResponse }) => functionResponse);
    for (const response of responses) {
      const { id } = fieldsIn(response.functionResponse);
      this.addResult({ id, result: responses.length > 1 ? response : parts }, message);
    }
    const [prompt = {}, added] = responses.length > 0 ? [] : readPrompt(message);
    if (prompt.message?.role === "user") {
      this.path.push({ ids: [key], step: this.steps.begin(this.steps.current), promptKey: key });
      if (this.found.subagent) this.found.subagent.promptDigest ??= digestOfPrompt(textOf(prompt.message.blocks));
    }
    this.addText(key, key, message, prompt);
    if (added?.message) this.addPiece(`${key} context`, message, added);
  }

  private addReply(message: Fields): void {
    const key = String(message.id);
    const model = modelOf(message);
    const usage = this.countUsage(key, message);
    if (!this.pieces.has(key)) {
      this.path.push({ ids: [key], step: this.steps.begin(this.steps.current) });
      this.addText(key, key, message, { ...saidIn(message), usage });
    } else if (usage) this.addPiece(this.keys.ofId(`${key} usage`), message, { usage });
    const inContent = partsOf(message.content).flatMap(({ functionCall }) =>
      functionCall ? [fieldsIn(functionCall)] : [],
    );
    const calls = [...listIn(message.toolCalls), ...inContent];
    for (const { id, name, args } of calls.filter(({ id }) => !this.pieces.has(`${key} ${id}`))) {
      this.openCalls.set(id, `${key} ${id}`);
      this.addPiece(`${key} ${id}`, message, {
        message: { role: "assistant", blocks: [callBlock(id, name, args)], model },
      });
    }
    for (const call of calls)
      if (call.result && this.openCalls.get(call.id) === `${key} ${call.id}`) this.addResult(call, call);
  }

  /** Gives what a reply's usage has gained since it was last written. */
  private countUsage(id: string, message: Fields): SourceUsage | undefined {
    if (!isFields(message.tokens)) return undefined;
    const soFar = usageOf(message, modelOf(message) ?? "google/unknown");
    const counted = this.counted.get(id);
    if (!counted) {
      this.counted.set(id, { ...soFar, tokens: { ...soFar.tokens } });
      return soFar;
    }
    const more = countMore(counted.tokens, soFar.tokens);
    return Object.values(more.tokens).some(Boolean) ? { ...counted, ...more } : undefined;
  }

  /** A message that is written again with another text says only that. */
  private revise(id: string, message: Fields): void {
    const earlier = this.texts.get(id);
    if (!earlier) return;
    const isReply = message.type === "gemini";
    if (!isReply && earlier.entry.message?.role !== "user") return;
    const said = (isReply ? saidIn(message) : readPrompt(message)[0]) ?? {};
    const checksum = checksumOf(said);
    if (checksum === 0 || checksum === earlier.checksum) return;
    const { entries } = this.steps.current;
    const last = entries.findLast((entry) => entry.message || entry === earlier.entry);
    // Only a new entry reaches a chat that has the earlier one already, but the text must stay ahead of its calls.
    if (isReply && last === earlier.entry) {
      earlier.entry.message = undefined;
      this.addText(id, this.keys.ofId(`${id} text`), message, said);
    } else this.texts.set(id, { entry: Object.assign(earlier.entry, said), checksum });
  }

  private addText(id: string, key: string, message: Fields, said: Partial<SourceEntry>): void {
    const entry = this.addPiece(key, message, said);
    if (entry) this.texts.set(id, { entry, checksum: checksumOf(said) });
  }

  /** A result is written in its call, and again in the user's name. */
  private addResult(call: Fields, record: Fields): void {
    const key = this.openCalls.get(call.id);
    this.openCalls.delete(call.id);
    if (key) this.addPiece(`${key} result`, record, readResult(call));
  }

  /** For a model that takes no file in a result, the file follows in such a message. */
  private addNotice(message: Fields): void {
    const files: Uint8Array[] = [];
    const blocks = readParts(message.content, files);
    const stops = message.type === "error" || textOf(blocks) === "Request cancelled.";
    this.addPiece(String(message.id), message, {
      ...spoken(files.length > 0 ? "context" : "notice", blocks, files),
      stops,
    });
  }

  private addSummary({ summary, promptIds }: { summary: Fields; promptIds: unknown[] }): void {
    this.compression = undefined;
    const prompts = this.path.filter(({ promptKey }) => promptKey);
    const kept = prompts.slice(Math.max(0, prompts.length - promptIds.length));
    for (const [index, { ids }] of kept.entries()) ids.push(promptIds[index]);
    const message = { ...textMessage("summary", textOf(readParts(summary.content, []))), keepFrom: kept[0]?.promptKey };
    this.path.push({ ids: [summary.id], step: this.steps.begin(this.steps.current) });
    this.addPiece(String(summary.id), summary, { message });
  }

  /** Removing the last messages is a rewind. Removing earlier ones only saves room, so they stay. */
  private remove(ids: unknown): void {
    if (!Array.isArray(ids)) return;
    const removed = new Set(ids);
    this.rewindTo(this.path.findLastIndex(({ ids }) => !removed.has(ids.at(-1))) + 1);
  }

  private rewindTo(index: number): void {
    const [first] = index < 0 ? [] : this.path.splice(index);
    if (first) this.steps.begin(first.step.previous);
  }

  private addPiece(key: string, record: Fields, content: Partial<SourceEntry>): SourceEntry | undefined {
    if (this.pieces.has(key)) return undefined;
    const entry = { key, json: noRecord, at: timeIn(record.timestamp ?? record.startTime), ...content };
    this.pieces.add(key);
    this.steps.add(entry, this.steps.current);
    this.made.push(entry);
    this.hasMessage ||= isConversation(entry);
    return entry;
  }
}

function modelOf({ model }: Fields): string | undefined {
  return model ? modelIdOf("google", model) : undefined;
}

function saidIn(reply: Fields): Partial<SourceEntry> {
  const { blocks, files } = readReply(reply);
  return blocks.length > 0 ? { message: { role: "assistant", blocks, model: modelOf(reply) }, files } : {};
}

/** It is zero where there is no text. */
function checksumOf({ message }: Partial<SourceEntry>): number {
  return crc32(textOf(message?.blocks ?? []));
}
