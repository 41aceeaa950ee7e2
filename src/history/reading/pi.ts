import { join } from "node:path";
import { expandHome } from "../../base/home.ts";
import { type Block, type FileBlock, type TextBlock, textMessage } from "../../chat/message.ts";
import { callBlock, fileBlock, modelIdOf, spoken, textBlocks } from "./blocks.ts";
import { countIn, dollarsIn, type Fields, fieldsIn, listIn, stringIn, timeIn } from "./fields.ts";
import type { LineRecord } from "./json-lines.ts";
import { Keys } from "./keys.ts";
import { lineFormat, type RecordReader } from "./line-format.ts";
import type { Tally } from "./tally.ts";
import { isConversation, type Opening, type SourceBranch, type SourceEntry, type Transcript } from "./transcript.ts";

/** senpi is built on pi, and writes the same files in a folder of its own. */
export const pi = lineFormat({
  runtime: "import:pi",
  name: "pi",
  usualPaths: (home, env) =>
    ["pi", "senpi"].flatMap((program) => {
      const variable = `${program.toUpperCase()}_CODING_AGENT`;
      const sessions = join(env[`${variable}_DIR`] || join(home, `.${program}`, "agent"), "sessions");
      return [sessions, env[`${variable}_SESSION_DIR`] || []].flat().map((path) => expandHome(path, home));
    }),
  sign: /(?<!\\)"type"\s*:\s*"session"|(?<!\\)"parentId"/,
  recognises: ({ fields }) =>
    isHeader(fields) || (fields.type === "message" && "parentId" in fields && "role" in fieldsIn(fields.message)),
  newReader: () => new PiReader(),
  newCounter: countPi,
});

function isHeader(record: Fields): boolean {
  return record.type === "session" && "id" in record && "cwd" in record;
}

interface Place {
  entry: SourceEntry;
  branch: SourceBranch;
}

/** Each record names its parent, and the last one written is where the session stands. */
class PiReader implements RecordReader {
  private live: SourceBranch = { after: null, entries: [] };
  private readonly branches = [this.live];
  private readonly places = new Map<unknown, Place>();
  private readonly keys = new Keys();
  /** The first version had no ids, and named a record by its number. */
  private readonly keysInOrder: string[] = [];
  private readonly found: Opening = { titles: [] };
  /** A fork's file starts with copies of its parent's records, which are older than this. */
  private forkedAt = "";
  private hasMessage = false;
  private title: string | undefined;

  add({ fields: record, json }: LineRecord): SourceEntry | undefined {
    const id = stringIn(record.id);
    if (this.places.has(id)) return undefined;
    const entry: SourceEntry = { key: id ?? this.keys.ofText(json), json, at: timeIn(record.timestamp) };
    Object.assign(entry, this.read(record));
    if (entry.usage) {
      entry.usage.requestId = `pi ${entry.key} ${entry.at}`;
      entry.usage.isCopy = (entry.at ?? "") < this.forkedAt;
    }
    // A record whose parent was on a damaged line follows the one before it.
    const parent = this.places.get(record.parentId);
    if (parent && parent.branch.entries.at(-1) === parent.entry) this.live = parent.branch;
    else if (parent) this.fork(parent.entry);
    this.live.entries.push(entry);
    this.places.set(entry.key, { entry, branch: this.live });
    // The first records have null as their parent.
    if (isHeader(record) && !this.places.has(null)) this.places.set(null, { entry, branch: this.live });
    this.keysInOrder.push(entry.key);
    this.hasMessage ||= isConversation(entry);
    return entry;
  }

  opening(): ReturnType<RecordReader["opening"]> {
    return { opening: this.found, isComplete: this.hasMessage };
  }

  finish(): Transcript {
    const { title, branches, live } = this;
    const sessionIds = this.found.sessionId ? [this.found.sessionId] : [];
    return { sessionIds, title, titledByUser: title !== undefined, branches, live, subagents: [] };
  }

  private fork(after: SourceEntry): void {
    this.live = { after, entries: [] };
    this.branches.push(this.live);
  }

  private read(record: Fields): Partial<SourceEntry> {
    switch (record.type) {
      case "session":
        this.found.sessionId ??= stringIn(record.id);
        this.found.folder ??= stringIn(record.cwd);
        if (record.parentSession || record.branchedFrom) this.forkedAt = timeIn(record.timestamp) ?? "";
        return {};
      case "session_info":
        this.title = stringIn(record.name);
        return {};
      case "message":
        return readMessage(fieldsIn(record.message));
      case "custom_message":
        return readMessage({ ...record, role: "custom" });
      case "branch_summary":
        return spoken("context", textBlocks(record.summary));
      case "compaction": {
        const summary = stringIn(record.summary);
        const keepFrom = stringIn(record.firstKeptEntryId) ?? this.keysInOrder[Number(record.firstKeptEntryIndex)];
        return summary ? { message: { ...textMessage("summary", summary), keepFrom } } : {};
      }
      default:
        return {};
    }
  }
}

function readMessage(message: Fields): Partial<SourceEntry> {
  const files: Uint8Array[] = [];
  switch (message.role) {
    case "user":
      return spoken("user", readContent(message.content, files), files);
    case "assistant":
      return readReply(message);
    case "toolResult": {
      const result = { callId: stringIn(message.toolCallId) ?? "", content: readContent(message.content, files) };
      return spoken("tool", [{ type: "tool_result", ...result, isError: message.isError === true }], files);
    }
    case "bashExecution": {
      const ending = countIn(message.exitCode) ? `\nExit code ${message.exitCode}` : "";
      const text = `The user ran a command: ${stringIn(message.command) ?? ""}\n\n${stringIn(message.output) ?? ""}`;
      // With `!!`, the user keeps a command and its output from the model.
      return spoken(message.excludeFromContext ? "notice" : "context", textBlocks(text.trimEnd() + ending));
    }
    case "custom":
    case "hookMessage":
      return spoken("context", readContent(message.content, files), files);
    default:
      // A role that is not known, such as an extension's, is shown and not sent.
      return spoken("notice", readContent(message.content, files), files);
  }
}

function readReply(reply: Fields): Partial<SourceEntry> {
  const model = modelIdOf(reply.provider, reply.model);
  const blocks = listIn(reply.content).flatMap((part): Block[] => {
    if (part.type === "toolCall") return [callBlock(part.id, part.name, part.arguments)];
    if (part.type !== "thinking") return textBlocks(part.text);
    return part.redacted ? [] : textBlocks(part.thinking).map(({ text }) => ({ type: "thinking", text }));
  });
  const stops = reply.stopReason === "aborted" || reply.stopReason === "error";
  const why = reply.stopReason === "aborted" ? "Stopped by the user." : reply.errorMessage;
  const said = blocks.length > 0 ? { message: { role: "assistant" as const, blocks, model } } : {};
  const used = fieldsIn(reply.usage);
  const tokens = {
    inputTokens: countIn(used.input),
    cacheReadTokens: countIn(used.cacheRead),
    cacheWriteTokens: countIn(used.cacheWrite),
    outputTokens: countIn(used.output),
  };
  const contextTokens = tokens.inputTokens + tokens.cacheReadTokens + tokens.cacheWriteTokens;
  const usage = { model, tokens, contextTokens, costUsd: dollarsIn(fieldsIn(used.cost).total) };
  return {
    ...(stops && { ...spoken("notice", textBlocks(why)), stops }),
    ...said,
    ...(contextTokens + tokens.outputTokens > 0 && { usage }),
  };
}

function readContent(content: unknown, files: Uint8Array[]): (TextBlock | FileBlock)[] {
  if (!Array.isArray(content)) return textBlocks(content);
  return listIn(content).flatMap<TextBlock | FileBlock>(({ data, text }) =>
    typeof data === "string" ? [fileBlock(data, files)] : textBlocks(text),
  );
}

/** Counts what a session holds, with no regard to its tree. */
function countPi(tally: Tally): (record: Fields) => void {
  return (record) => {
    const { role, content, usage } = fieldsIn(record.message);
    const id = stringIn(record.id);
    const parts = typeof content === "string" ? [{ text: content }] : listIn(content);
    if (role === "user" && parts.some(({ text, data }: Fields) => data || stringIn(text)?.trim()))
      tally.note("prompts", id);
    if (role === "toolResult") tally.note("results", id);
    if (role !== "assistant") return;
    for (const [index, { type, text }] of (parts as Fields[]).entries()) {
      if (type === "toolCall") tally.note("calls", id && `${id} ${index}`);
      if (stringIn(text)?.trim()) tally.note("replies", id && `${id} ${index}`);
    }
    const { input, output, cacheRead, cacheWrite } = fieldsIn(usage);
    tally.noteRequest(countIn(input) + countIn(output) + countIn(cacheRead) + countIn(cacheWrite), id);
  };
}
