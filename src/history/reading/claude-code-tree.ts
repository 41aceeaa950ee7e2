import { isDeepStrictEqual } from "node:util";
import { promptTokensOf } from "../../chat/pricing.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { modelOf, readRecordContent } from "./claude-code-message.ts";
import { countIn, type Fields, fieldsIn, stringIn, timeIn } from "./fields.ts";
import type { LineRecord } from "./json-lines.ts";
import { Keys } from "./keys.ts";
import { outlineOf } from "./spool.ts";
import { type Step, Steps } from "./steps.ts";
import { isConversation, type SourceEntry } from "./transcript.ts";

interface Placed {
  entry: SourceEntry;
  step: Step;
  parentUuid: unknown;
  isCaveat?: boolean;
  hasChild?: boolean;
}

/** One reply, which is spread over several records that share a `message.id`. */
interface Reply {
  id: string | undefined;
  counted: Required<TokenCounts>;
}

/** Builds the conversation of one agent from records that name their parents. */
export class RecordTree {
  readonly steps = new Steps();
  private readonly keys = new Keys();
  private readonly placed = new Map<unknown, Placed>();
  private readonly replies = new Map<Step, Reply>();
  /** Until some record names its parent, one that names none does not mean a new start. */
  private isLinked = false;
  private lastCommand: SourceEntry | undefined;
  private keepFrom: string | undefined;

  has(uuid: unknown): boolean {
    return this.placed.has(uuid);
  }

  /** A command counts as a prompt until its output shows that it ran without the model, as /model does. */
  awaitsOutput(entry: SourceEntry): boolean {
    return entry === this.lastCommand;
  }

  add({ fields: record, json }: LineRecord): SourceEntry | undefined {
    const { isCommand, isCommandOutput, isCaveat, ...said } = readRecordContent(record);
    const uuid = stringIn(record.uuid);
    const at = timeIn(record.timestamp);
    const { parentUuid } = record;
    const earlier = this.placed.get(uuid);
    const isRepeat = earlier && (earlier.parentUuid === parentUuid || earlier.entry.at === at);
    if (isRepeat && saysTheSame(earlier.entry, said)) return;

    const key = uuid && /^[\w-]+$/.test(uuid) ? this.keys.ofId(uuid) : this.keys.ofText(json);
    const startedAgent = stringIn(fieldsIn(record.toolUseResult).agentId);
    const entry: SourceEntry = { key, json, at, ...said, startedAgent };
    if (isCommandOutput && this.lastCommand?.message) this.lastCommand.message.role = "notice";
    if (entry.message || isCommandOutput) this.lastCommand = isCommand ? entry : undefined;
    if (record.subtype === "compact_boundary") {
      this.keepFrom = stringIn(fieldsIn(fieldsIn(record.compactMetadata).preservedSegment).headUuid);
    }
    if (entry.message?.role === "summary") entry.message.keepFrom = this.keepFrom;

    const step = this.steps.add(entry, this.stepOf(record, entry));
    if (uuid) this.placed.set(uuid, { entry, step, parentUuid, isCaveat });
    return entry;
  }

  private stepOf(record: Fields, entry: SourceEntry): Step {
    const parent = this.parentOf(record);
    const after = parent?.step ?? this.steps.current;
    if (record.type === "assistant" && entry.message?.role !== "notice") return this.replyOf(record, entry, after);
    if (!isConversation(entry)) return after;
    const restarts = record.parentUuid === null && entry.message?.role === "user" && this.isLinked;
    return this.steps.begin(restarts && this.replies.size > 0 ? null : after);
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

  private replyOf(record: Fields, entry: SourceEntry, after: Step): Step {
    const { id, usage } = fieldsIn(record.message);
    const goesOn = typeof id === "string" && this.replies.get(after)?.id === id;
    if (!goesOn && !entry.message) return after;
    // A resumed session may begin by writing its last reply again, under a new uuid.
    if (goesOn && !record.parentUuid && saysTheSame(after.entries.at(-1), entry)) {
      entry.message = undefined;
    }
    const step = goesOn ? after : this.steps.begin(after);
    const reply = this.replies.get(step) ?? { id: stringIn(id), counted: tokensIn({}) };
    this.replies.set(step, reply);
    entry.usage = { model: modelOf(record), ...countMore(reply.counted, tokensIn(fieldsIn(usage))) };
    return step;
  }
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

/** Each record of a reply repeats its usage so far, so only the growth counts. */
function countMore(counted: Reply["counted"], soFar: Reply["counted"]): { tokens: TokenCounts; contextTokens: number } {
  const tokens = { ...soFar };
  for (const field of Object.keys(tokens) as (keyof TokenCounts)[]) {
    tokens[field] = Math.max(0, soFar[field] - counted[field]);
    counted[field] += tokens[field];
  }
  return { tokens, contextTokens: promptTokensOf(counted) };
}
