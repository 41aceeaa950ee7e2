import { isDeepStrictEqual } from "node:util";
import type { TokenCounts } from "../../chat/turn.ts";
import { modelOf, readRecordContent } from "./claude-code-message.ts";
import { countIn, type Fields, fieldsIn, stringIn, timeIn } from "./fields.ts";
import type { LineRecord } from "./json-lines.ts";
import { Keys } from "./keys.ts";
import { outlineOf } from "./spool.ts";
import { type Step, Steps } from "./steps.ts";
import { isConversation, type SourceEntry } from "./transcript.ts";
import { countMore } from "./usage.ts";

interface Placed {
  entry: SourceEntry;
  /** The step from which a record that names this one as its parent goes on. */
  step: Step;
  parentUuid: unknown;
  /** An ancestor that had not been written yet. Once it has, it tells where this record belongs. */
  awaits?: unknown;
  isCaveat?: boolean;
  hasChild?: boolean;
}

/** One reply, which is spread over several records that share a `message.id`. */
interface Reply {
  step: Step;
  prompt: Step | undefined;
  requestId: string;
  counted: Required<TokenCounts>;
}

/** Builds the conversation of one agent from records that name their parents. */
export class RecordTree {
  readonly steps = new Steps();
  private readonly keys = new Keys();
  private readonly placed = new Map<unknown, Placed>();
  private readonly replies = new Map<unknown, Reply>();
  private lastPrompt: Step | undefined;
  /** Until some record names its parent, one that names none does not mean a new start. */
  private isLinked = false;
  private lastCommand: SourceEntry | undefined;
  /** The records that the last compaction kept. */
  private preserved: Fields = {};

  has(uuid: unknown): boolean {
    return this.placed.has(uuid);
  }

  /** A command counts as a prompt until its output shows that it ran without the model, as /model does. */
  awaitsOutput(entry: SourceEntry): boolean {
    return entry === this.lastCommand;
  }

  add({ fields: record, json }: LineRecord): SourceEntry | undefined {
    const said = readRecordContent(record);
    const { message, files, stops, isCommand, isCommandOutput, isCaveat } = said;
    const uuid = stringIn(record.uuid);
    const at = timeIn(record.timestamp);
    const { parentUuid } = record;
    const earlier = this.placed.get(uuid);
    const isRepeat = earlier && (earlier.parentUuid === parentUuid || earlier.entry.at === at);
    if (isRepeat && saysTheSame(earlier.entry, said)) return;

    const key = uuid && /^[\w-]+$/.test(uuid) ? this.keys.ofId(uuid) : this.keys.ofText(json);
    const startedAgent = stringIn(fieldsIn(record.toolUseResult).agentId);
    const entry: SourceEntry = { key, json, at, message, files, stops, startedAgent, usage: undefined };
    if (isCommandOutput && this.lastCommand?.message) this.lastCommand.message.role = "notice";
    if (entry.message || isCommandOutput) this.lastCommand = isCommand ? entry : undefined;
    if (record.subtype === "compact_boundary")
      this.preserved = fieldsIn(fieldsIn(record.compactMetadata).preservedSegment);

    const { step, awaits } = this.place(record, entry);
    if (uuid) this.placed.set(uuid, { entry, parentUuid, isCaveat, step, awaits });
    if (entry.message?.role === "summary") {
      entry.message.keepFrom = stringIn(this.preserved.headUuid);
      // What follows a summary names the last kept record as its parent, and not the summary.
      const tail = this.placed.get(this.preserved.tailUuid);
      if (tail) Object.assign(tail, { step, awaits: undefined });
    }
    return entry;
  }

  private place(record: Fields, entry: SourceEntry): Pick<Placed, "step" | "awaits"> {
    const { steps } = this;
    let parent = this.parentOf(record);
    while (parent && this.placed.has(parent.awaits)) parent = this.placed.get(parent.awaits);
    const after = parent?.step ?? steps.current;
    const role = entry.message?.role;
    const reply = record.type === "assistant" && role !== "notice" ? this.replyOf(record, entry, after) : undefined;
    if (reply) {
      steps.add(entry, reply.step, { isLate: true });
      return { step: reply.step };
    }
    if (isConversation(entry)) {
      const restarts = record.parentUuid === null && role === "user" && this.isLinked && this.replies.size > 0;
      const step = steps.add(entry, steps.begin(restarts ? null : after));
      if (role === "user") this.lastPrompt = step;
      return { step };
    }
    const step = steps.add(entry, after);
    const awaits = parent ? parent.awaits : record.parentUuid;
    // A result may join a step that is long past, and the conversation does not go back with it.
    const isLate = step !== steps.current && step.line === steps.current.line;
    return {
      step: isLate ? steps.current : step,
      awaits: this.placed.has(awaits) || awaits === record.uuid ? undefined : awaits,
    };
  }

  /** Returns undefined where the parent was lost. The record then follows whatever came before it in the file. */
  private parentOf(record: Fields): Placed | undefined {
    const parent = this.placed.get(record.parentUuid ?? record.logicalParentUuid);
    // Old versions write the caveat once, and name it again before each later command, wherever that stands.
    if (!parent || (parent.isCaveat && parent.hasChild)) return undefined;
    parent.hasChild = true;
    this.isLinked = true;
    return parent;
  }

  /** Some gateways give every reply the same short id. Such an id joins only records that follow each other. */
  private replyOf(record: Fields, entry: SourceEntry, after: Step): Reply | undefined {
    const message = fieldsIn(record.message);
    const id = stringIn(message.id);
    const isUnique = id !== undefined && /^msg_|.{16}/.test(id);
    const known = this.replies.get(id);
    const goesOn = known && (known.step === after || (isUnique && known.prompt === this.lastPrompt));
    if (!goesOn && !entry.message && (!id || message.model === "<synthetic>")) return undefined;
    // A resumed session may begin by writing its last reply again, under a new uuid.
    if (goesOn && !record.parentUuid && saysTheSame(known.step.entries.at(-1), entry)) entry.message = undefined;
    const reply = goesOn
      ? known
      : {
          step: this.steps.begin(after),
          prompt: this.lastPrompt,
          requestId: requestIdOf(record, entry.key),
          counted: isUnique && known ? known.counted : tokensIn({}),
        };
    this.replies.set(id ?? entry, reply);
    const { requestSessionId = record.sessionId, forkedFrom } = record;
    const isCopy = forkedFrom !== undefined || requestSessionId !== record.sessionId;
    const { tokens, contextTokens } = countMore(reply.counted, tokensIn(fieldsIn(message.usage)));
    entry.usage = { model: modelOf(record), requestId: reply.requestId, isCopy, tokens, contextTokens };
    return reply;
  }
}

/** A short id may be a gateway's counter, which starts anew, so more must agree before two records are one request. */
function requestIdOf(record: Fields, key: string): string {
  const { id, usage } = fieldsIn(record.message);
  const given = stringIn(id) ?? "";
  if (given.length >= 16) return given;
  const request = stringIn(record.requestId);
  if (request || given.startsWith("msg_")) return `${given} ${request} ${countIn(fieldsIn(usage).input_tokens)}`;
  return `${given} ${record.uuid ?? record.sessionId} ${key}`;
}

/** The earlier one may be an outline by now, and a command may have become a notice. */
function saysTheSame(...entries: (Pick<SourceEntry, "message"> | undefined)[]): boolean {
  const [earlier, later] = entries.map((entry) => entry?.message?.blocks.map(outlineOf));
  return isDeepStrictEqual(earlier, later);
}

function tokensIn(usage: Fields): Required<TokenCounts> {
  return {
    inputTokens: countIn(usage.input_tokens),
    cacheReadTokens: countIn(usage.cache_read_input_tokens),
    cacheWriteTokens: countIn(usage.cache_creation_input_tokens),
    cacheWrite1hTokens: countIn(fieldsIn(usage.cache_creation).ephemeral_1h_input_tokens),
    outputTokens: countIn(usage.output_tokens),
    webSearches: countIn(fieldsIn(usage.server_tool_use).web_search_requests),
  };
}
