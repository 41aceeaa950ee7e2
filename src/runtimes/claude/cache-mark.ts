import { open, readFile } from "node:fs/promises";
import { limits } from "../../chat/limits.ts";
import { withoutDate } from "../../chat/model.ts";
import type { Prompt } from "../../chat/turn.ts";
import { isImage } from "../../continuity/targets.ts";
import type { Failure } from "../failure.ts";
import { nameOffCloud } from "./cloud-models.ts";
import { type ApiBlock, type TranscriptRecord, withoutCacheMark } from "./records.ts";
import { noLink, parseRecord, writeTranscript } from "./transcript-file.ts";

type Lifetime = "5m" | "1h";

/** A line of a transcript file, with the byte offsets at which it starts and ends. */
interface Line {
  start: number;
  end: number;
  record: TranscriptRecord;
}

/** What a transcript holds from a model's last reply on. The cache holds all before that reply. */
interface Uncached {
  replyId: string;
  lifetime: Lifetime;
  /** The count stops once it is past the API's reach. */
  blocks: number;
  firstMarkable: Line | undefined;
}

/**
 * The API looks for a cached prefix only a few blocks back from each mark, and the binary marks the history only at its
 * end. Where more has been added since the model's last reply, this sets one more mark, close behind that reply.
 *
 * The binary sends a mark of ours with every later request, and leaves room for only one. So a process gets at most
 * one, the next start takes it out of the file again, and neither the log nor the transcript hash ever holds it.
 */
export class CacheMark {
  /** The process holds a mark of this lifetime. The API refuses a mix, so the binary's own must stay the same. */
  lifetime: Lifetime | null = null;
  private replyId = "";
  private promptId: string | null = null;

  constructor(
    /** The API has refused a mark behind each of these replies, so their retries go without. */
    private readonly refused: Set<string>,
  ) {}

  /** Readies a transcript for a start. The file is as it was, but for the mark. */
  async placeIn(path: string, model: string): Promise<void> {
    const held = await readFile(path, { flag: noLink }).catch(() => Buffer.alloc(0));
    let bytes: Buffer = held;
    for (const line of linesWith(held, '"cache_control"')) {
      const bare = withoutCacheMark(line.record);
      if (bare !== line.record) bytes = withLine(bytes, { ...line, record: bare });
    }
    const uncached = this.outOfReach(findUncached(bytes, model).uncached, 1);
    const line = uncached?.firstMarkable;
    if (line) {
      const { message } = line.record;
      this.take(uncached);
      const content = this.marked(blocksOf(line.record));
      bytes = withLine(bytes, { ...line, record: { ...line.record, message: { ...message, content } } });
    }
    if (bytes !== held) await writeTranscript(path, bytes);
  }

  /** Gives the mark to a prompt whose own files would put the cache out of reach. */
  async offerTo(prompt: Prompt, path: string, model: string): Promise<void> {
    if (this.lifetime || prompt.files.length === 0) return;
    const uncached = this.outOfReach(await readUncached(path, model), blocksIn(prompt));
    if (!uncached || this.lifetime) return;
    this.take(uncached);
    this.promptId = prompt.id;
  }

  /** Gives a prompt's content as it is to be sent. The binary drops a mark from an image, so a text carries it. */
  contentOf(prompt: Prompt, content: ApiBlock[]): ApiBlock[] {
    return prompt.id === this.promptId
      ? this.marked([{ type: "text", text: "The attached files:" }, ...content])
      : content;
  }

  /** Tells whether the prompt needs a mark that only a new process can be given. */
  async needsRestart(prompt: Prompt, path: string, model: string): Promise<boolean> {
    return this.outOfReach(await readUncached(path, model), this.lifetime ? blocksIn(prompt) : 1) !== undefined;
  }

  /** A gateway may word its refusal in any way, so a refusal of the history is blamed on the mark first. */
  explain(failure: Failure): Failure {
    if (!this.lifetime || (failure.kind !== "rejected" && !/cache.?(control|point)/i.test(failure.detail)))
      return failure;
    if (this.refused.size >= limits.refusedCacheMarks) this.refused.clear();
    this.refused.add(this.replyId);
    return { ...failure, isRepaired: true };
  }

  private outOfReach(uncached: Uncached | undefined, promptBlocks: number): Uncached | undefined {
    if (!uncached || this.refused.has(uncached.replyId)) return undefined;
    return uncached.blocks + promptBlocks + limits.cacheReminderBlocks > limits.cacheLookbackBlocks
      ? uncached
      : undefined;
  }

  private take({ replyId, lifetime }: Uncached): void {
    this.replyId = replyId;
    this.lifetime = lifetime;
  }

  private marked(content: ApiBlock[]): ApiBlock[] {
    const { lifetime } = this;
    const first = content.find(isMarkable);
    const cache_control = { type: "ephemeral", ...(lifetime === "1h" && { ttl: lifetime }) };
    return content.map((block) => (block === first ? { ...block, cache_control } : block));
  }
}

/** The binary follows each image with a note on where it has saved it. */
function blocksIn({ files }: Prompt): number {
  return 1 + files.length + files.filter(isImage).length;
}

/** A live agent's turn must not cost more in a long chat, so this reads back only as far as it has to. */
async function readUncached(path: string, model: string): Promise<Uncached | undefined> {
  const file = await open(path, noLink).catch(() => null);
  if (!file) return undefined;
  try {
    const { size } = await file.stat();
    for (let wanted: number = limits.transcriptEndBytes; ; wanted *= 4) {
      const position = Math.max(0, size - wanted);
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size - position), { position });
      // The first line may be cut, and is then no record.
      const { uncached, isCertain } = findUncached(buffer.subarray(0, bytesRead), model);
      if (isCertain || position === 0) return uncached;
    }
  } catch {
    return undefined;
  } finally {
    await file.close();
  }
}

/** `isCertain` tells that nothing ahead of these bytes could change the answer. */
function findUncached(bytes: Buffer, model: string): { uncached: Uncached | undefined; isCertain: boolean } {
  const context = bytes.lastIndexOf('"subtype":"compact_boundary"');
  const baseName = (name = ""): string => withoutDate(nameOffCloud(name.replace(/\[.*/, "")));
  let [latest, own]: (Line | undefined)[] = [];
  let lifetime: Lifetime | undefined;
  for (const line of linesWith(bytes, '"cache_read_input_tokens"')) {
    if (line.start < context || (own && lifetime)) break;
    const { usage, model: answered } = line.record.message ?? {};
    if (!usage?.cache_read_input_tokens && !usage?.cache_creation_input_tokens) continue;
    latest ??= line;
    if (baseName(answered) === baseName(model)) own ??= line;
    if (usage.cache_creation_input_tokens) lifetime ??= usage.cache_creation?.ephemeral_1h_input_tokens ? "1h" : "5m";
  }
  // A gateway may answer under another name than it was asked for.
  const reply = own ?? latest;
  return {
    uncached: reply && { replyId: reply.record.uuid ?? "", lifetime: lifetime ?? "5m", ...countFrom(bytes, reply) },
    isCertain: context !== -1 || Boolean(own && lifetime),
  };
}

/** The API counts a run of tool calls, or of results, as one block. */
function countFrom(bytes: Buffer, reply: Line): Pick<Uncached, "blocks" | "firstMarkable"> {
  let blocks = 0;
  let lastType = "";
  let firstMarkable: Line | undefined;
  for (let at = reply.start; at < bytes.length && blocks <= limits.cacheLookbackBlocks; ) {
    const line = lineAt(bytes, at);
    const { message, attachment } = line.record;
    if (attachment || typeof message?.content === "string") blocks += 1;
    for (const { type } of blocksOf(line.record)) {
      if (type !== lastType || !type.startsWith("tool_")) blocks += 1;
      lastType = type;
    }
    if (blocksOf(line.record).some(isMarkable)) firstMarkable ??= line;
    at = line.end + 1;
  }
  return { blocks, firstMarkable };
}

function isMarkable({ type, text }: ApiBlock): boolean {
  return type === "text" ? Boolean(text?.trim()) : type === "tool_use" || type === "tool_result";
}

function blocksOf({ message }: TranscriptRecord): ApiBlock[] {
  return Array.isArray(message?.content) ? message.content : [];
}

/** Gives the lines that hold a text, from the last to the first. The rest of a long file is never parsed. */
function* linesWith(bytes: Buffer, text: string): Generator<Line> {
  for (let at = bytes.lastIndexOf(text); at !== -1; ) {
    const line = lineAt(bytes, at);
    yield line;
    at = bytes.subarray(0, line.start).lastIndexOf(text);
  }
}

function lineAt(bytes: Buffer, at: number): Line {
  const start = bytes.subarray(0, at).lastIndexOf("\n") + 1;
  const newline = bytes.indexOf("\n", at);
  const end = newline === -1 ? bytes.length : newline;
  return { start, end, record: (parseRecord(bytes.toString("utf8", start, end)) ?? {}) as TranscriptRecord };
}

function withLine(bytes: Buffer, { start, end, record }: Line): Buffer {
  return Buffer.concat([bytes.subarray(0, start), Buffer.from(JSON.stringify(record)), bytes.subarray(end)]);
}
