import { join } from "node:path";
import { crc32 } from "node:zlib";
import { oneLine } from "../../base/text.ts";
import { textMessage, textOf } from "../../chat/message.ts";
import { countCodex } from "./codex-count.ts";
import { baseIn, earlierRecords, nameOfThread, rolloutFolders } from "./codex-files.ts";
import { folderIn, readItem } from "./codex-message.ts";
import { countIn, type Fields, fieldsIn, isFields, stringIn, timeIn } from "./fields.ts";
import type { Format } from "./format.ts";
import type { LineRecord } from "./json-lines.ts";
import { Keys } from "./keys.ts";
import { lineFormat, type RecordReader } from "./line-format.ts";
import { type Step, Steps } from "./steps.ts";
import type { Opening, SourceEntry, Transcript } from "./transcript.ts";

const rollouts = lineFormat({
  runtime: "import:codex",
  name: "Codex",
  usualPaths: (home, env) => rolloutFolders.map((name) => join(env.CODEX_HOME || join(home, ".codex"), name)),
  sign: /(?<!\\)"(payload|instructions|record_type)"/,
  recognises: ({ fields }) => isWrapped(fields) || isOldHeader(fields) || "record_type" in fields,
  newReader: () => new CodexReader(),
  newCounter: countCodex,
  inherited: earlierRecords,
});

export const codex: Format = {
  ...rollouts,
  async list(file) {
    const sessions = await rollouts.list(file);
    for (const session of sessions ?? []) session.opening.title = await nameOfThread(session);
    return sessions;
  },
};

const lostStart = "The earlier turns of this chat are in another Codex file, which was not found.";

function isWrapped({ type, payload }: Fields): boolean {
  return (
    ["session_meta", "response_item", "event_msg", "turn_context"].some((each) => each === type) && isFields(payload)
  );
}

/** The first versions wrote this header, and then bare items with no times. */
function isOldHeader(record: Fields): boolean {
  return "instructions" in record && "id" in record && "timestamp" in record && !("type" in record);
}

class CodexReader implements RecordReader {
  private readonly steps = new Steps();
  private readonly keys = new Keys();
  private readonly seen = new Map<string, string>();
  private readonly found: Opening = { titles: [] };
  /** The steps of the prompts that lead to the present, for a rollback to count. */
  private readonly prompts: { step: Step; ordinal: number }[] = [];
  private ordinal = -1;
  /** The lines of a subagent ahead of this one repeat its parent's. */
  private ownStart = 0;
  /** The subagent that each call started. */
  private readonly agents = new Map<unknown, string | undefined>();
  private gap: string | undefined;
  /** These two tell a request from those of other turns, in each file that holds a copy of it. */
  private scope = "";
  private promptChecksum = 0;
  private model = "openai/unknown";
  private isFork = false;
  /** The thread's usage so far, as it was last written. */
  private totals: Fields = {};
  /** A fork may count from zero, so after its first reply even its parent's total stands for a new request. */
  private areTotalsInherited = false;
  private hasUncountedReply = false;
  /** These were made since the last usage, which does not count them. */
  private webSearches = 0;
  private title: string | undefined;

  add({ fields: record, json }: LineRecord): SourceEntry | undefined {
    const entry: SourceEntry = { key: this.keys.ofText(json), json, at: timeIn(record.timestamp) };
    const payload = isFields(record.payload) ? record.payload : record;
    if (this.isRepeat(entry)) return;
    const previous = this.ordinal;
    this.ordinal = typeof record.ordinal === "number" ? record.ordinal : (baseIn(payload)?.end ?? previous + 1);
    if (/^[0-9a-f-]{36}$/.test(stringIn(payload.turn_id) ?? "")) this.scope = String(payload.turn_id);
    if (record.type === "session_meta" || isOldHeader(record)) entry.message = this.readHeader(payload, previous);
    else if (record.type === "turn_context") this.model = `openai/${oneLine(stringIn(payload.model) ?? "unknown")}`;
    else if (record.type === "event_msg") Object.assign(entry, this.readEvent(payload, entry.key));
    else if (record.type === "compacted") entry.message = compactionOf(stringIn(payload.message));
    else Object.assign(entry, readItem(payload, this.model));
    if (this.ordinal < this.ownStart) entry.message = undefined;

    if (payload.type === "web_search_call" && (fieldsIn(payload.action).type ?? "search") === "search")
      this.webSearches += 1;
    if (entry.message?.role === "assistant" && this.areTotalsInherited) this.hasUncountedReply = true;
    if (this.prompts.length === 0) this.found.folder ??= folderIn(payload);
    if (entry.message?.role === "user") {
      this.prompts.push({ step: this.steps.begin(this.steps.current), ordinal: this.ordinal });
      this.promptChecksum = crc32(textOf(entry.message.blocks));
    } else if (this.beginsReply(entry)) this.steps.begin(this.steps.current);
    const [block] = entry.message?.blocks ?? [];
    if (block?.type === "tool_result")
      entry.startedAgent = this.agents.get(block.callId) ?? /^\{"agent_id":"([\w-]+)"/.exec(textOf(block.content))?.[1];
    this.steps.add(entry, this.steps.current);
    return entry;
  }

  opening(): ReturnType<RecordReader["opening"]> {
    return { opening: this.found, isComplete: this.prompts.length > 0 || this.found.subagent !== undefined };
  }

  finish(): Transcript {
    const sessionIds = this.found.sessionId ? [this.found.sessionId] : [];
    const { title, gap } = this;
    return { sessionIds, title, gap, titledByUser: title !== undefined, ...this.steps.finish(), subagents: [] };
  }

  /**
   * The same line with the same time was written twice, unless a fork wrote it: a fork puts down all that it
   * inherits at one moment, and the same words may well be in that twice.
   */
  private isRepeat({ key, at }: SourceEntry): boolean {
    const [checksum = ""] = key.split("#");
    if (at && this.seen.get(checksum) === at) return true;
    if (at && !this.isFork) this.seen.set(checksum, at);
    return false;
  }

  private beginsReply({ message }: SourceEntry): boolean {
    if (message?.role !== "assistant" && message?.role !== "summary") return false;
    const last = this.steps.current.entries.findLast((entry) => entry.message);
    return message.role === "summary" || last?.message?.role !== "assistant";
  }

  /** Gives a notice if the lines that the header builds on are not among those before it. */
  private readHeader(header: Fields, previousOrdinal: number): SourceEntry["message"] {
    const [id, base] = [stringIn(header.id), baseIn(header)];
    this.scope = (base ? id : (stringIn(header.forked_from_id) ?? id)) ?? "";
    this.areTotalsInherited = base !== undefined;
    if (header.forked_from_id && !base) {
      this.isFork = true;
      this.seen.clear();
      // Such a fork's file repeats its history, so where one was joined to its parent's it is a branch from the start.
      if (this.prompts.splice(0).length > 0) this.steps.begin(null);
    }
    const isNewFile = header.history_mode === "paginated" || base !== undefined;
    if (isNewFile && id === this.found.sessionId)
      this.goBack(this.prompts.filter(({ ordinal }) => ordinal < this.ordinal).length);
    if (base && id !== this.found.sessionId) {
      for (const { entries } of this.steps.finish().branches) for (const entry of entries) entry.isInherited = true;
      this.title = undefined;
    }
    if (!this.found.sessionId || base) this.readSession(header);
    if (!base || previousOrdinal + 1 >= base.end || this.found.subagent) return undefined;
    this.gap = `${lostStart} Import this file again together with that of thread ${oneLine(base.id)}.`;
    return textMessage("notice", lostStart);
  }

  /** Leaves all but the first prompts behind, on a branch of their own. */
  private goBack(kept: number): void {
    const [first] = this.prompts.splice(Math.max(0, kept));
    if (first) this.steps.begin(first.step.previous);
  }

  private readSession(header: Fields): void {
    const id = stringIn(header.id);
    this.ownStart = countIn(header.subagent_history_start_ordinal);
    this.found.sessionId = id;
    this.found.folder = stringIn(header.cwd);
    const { subagent } = fieldsIn(header.source);
    const parentId = stringIn(header.parent_thread_id ?? fieldsIn(fieldsIn(subagent).thread_spawn).parent_thread_id);
    if (subagent && id && parentId) this.found.subagent = { id, parentId };
  }

  private readEvent(event: Fields, key: string): Partial<SourceEntry> {
    switch (event.type) {
      case "token_count":
        return { usage: this.readUsage(fieldsIn(event.info), key) };
      case "turn_aborted":
        return { message: textMessage("notice", "Stopped by the user."), stops: true };
      case "thread_name_updated":
        this.title = stringIn(event.thread_name);
        return {};
      case "thread_rolled_back":
        this.goBack(this.prompts.length - countIn(event.num_turns));
        return {};
      case "item_completed": {
        const { id, kind, agent_thread_id } = fieldsIn(event.item);
        if (kind === "started") this.agents.set(id, stringIn(agent_thread_id));
        return {};
      }
      default:
        return {};
    }
  }

  /** The event is also sent when only the rate limits have changed, with the same total as before. */
  private readUsage(info: Fields, key: string): SourceEntry["usage"] {
    const totals = fieldsIn(info.total_token_usage);
    const total = totalOf(totals);
    if (total === 0 && !isFields(info.last_token_usage)) return undefined;
    if (total > 0 && total === totalOf(this.totals) && !this.hasUncountedReply) return undefined;
    const last = isFields(info.last_token_usage) ? info.last_token_usage : growthOf(this.totals, totals);
    this.totals = totals;
    this.areTotalsInherited = false;
    this.hasUncountedReply = false;
    const contextTokens = countIn(last.input_tokens);
    const cacheReadTokens = Math.min(contextTokens, countIn(last.cached_input_tokens));
    const cacheWriteTokens = Math.min(contextTokens - cacheReadTokens, countIn(last.cache_write_input_tokens));
    const input = {
      inputTokens: contextTokens - cacheReadTokens - cacheWriteTokens,
      cacheReadTokens,
      cacheWriteTokens,
    };
    const tokens = { ...input, outputTokens: countIn(last.output_tokens), webSearches: this.webSearches };
    this.webSearches = 0;
    const requestId = `${this.scope} ${this.promptChecksum} ${total || key}`;
    return { model: this.model, tokens, contextTokens, requestId };
  }
}

function totalOf(usage: Fields): number {
  return countIn(usage.total_tokens) || countIn(usage.input_tokens) + countIn(usage.output_tokens);
}

/** A total that did not rise has started anew. */
function growthOf(before: Fields, now: Fields): Fields {
  if (totalOf(now) <= totalOf(before)) return now;
  return Object.fromEntries(Object.keys(now).map((name) => [name, countIn(now[name]) - countIn(before[name])]));
}

/** Newer versions encrypt the summary for OpenAI alone, so the history that it covers has to stay. */
function compactionOf(summary: string | undefined): SourceEntry["message"] {
  if (summary) return textMessage("summary", summary);
  return textMessage("notice", "Codex compacted the chat here. Its summary is encrypted, so the full history is used.");
}
