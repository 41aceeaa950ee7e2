import { isAbsolute, join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { countIn, type Fields, fieldsIn, stringIn, timeIn } from "./fields.ts";
import type { Format, ReadContext, Session, SessionReader } from "./format.ts";
import { database } from "./opencode-database.ts";
import { exported, storage } from "./opencode-files.ts";
import { readPrompt, readReply } from "./opencode-message.ts";
import type { SessionStore, StoredMessage } from "./opencode-store.ts";
import { digestOfPrompt } from "./subagents.ts";
import { Tally } from "./tally.ts";
import type { SourceBranch, SourceEntry, Transcript } from "./transcript.ts";
import { readStart } from "./whole-file.ts";

export const opencode: Format = {
  runtime: "import:opencode",
  name: "opencode",
  /** The folder itself is not listed, because it also holds the user's keys. */
  usualPaths(home, { XDG_DATA_HOME: data, OPENCODE_DB: given }) {
    const folder = join(data || join(home, ".local/share"), "opencode");
    const file = given && isAbsolute(given) ? given : join(folder, given || "opencode.db");
    return [file, join(folder, "storage/session")];
  },
  async list({ path, text }) {
    const sessions = await storeOf(text)?.list(path);
    if (!sessions) return null;
    return sessions.map(({ info, prompt, ...session }) => {
      const [id, parentId] = [stringIn(info.id), stringIn(info.parentID)];
      // An export has one session, so that of a subagent is a chat by itself.
      const isPart = id && parentId && session.row;
      const subagent = isPart ? { id, parentId, promptDigest: prompt && digestOfPrompt(prompt) } : undefined;
      return { path, ...session, opening: { sessionId: id, folder: stringIn(info.directory), subagent, titles: [] } };
    });
  },
  open: (session, context) => new OpencodeReader(session, context),
};

function storeOf(start: string): SessionStore | undefined {
  if (start.startsWith("SQLite format 3\0")) return database;
  if (!/(?<!\\)"(id|sessionID)"\s*:\s*"ses_/.test(start)) return undefined;
  if (/^(Exporting session.*)?\s*\{\s*"(info|messages)"\s*:/.test(start)) return exported;
  return /^\s*\{\s*"(id|directory)"/.test(start) && /"projectID"\s*:/.test(start) ? storage : undefined;
}

class OpencodeReader implements SessionReader {
  readonly position = null;
  tally = new Tally();
  private info: Fields = {};
  private entries: SourceEntry[] = [];
  /** The key of each message's first entry, by the message's id. */
  private readonly starts = new Map<unknown, string>();
  /** The first message that the last compaction kept. */
  private tailId: unknown;

  constructor(
    private readonly session: Session,
    private readonly context: ReadContext,
  ) {}

  async read({ isGrowing = false } = {}): Promise<void> {
    const take: Parameters<SessionStore["read"]>[1] = async (info, messages) => {
      const header = { key: String(info.id), json: JSON.stringify(info), at: timeIn(fieldsIn(info.time).created) };
      [this.info, this.entries, this.tally] = [info, [header], new Tally()];
      this.context.spool.hold(header);
      // A reply with no end is under way, unless a later reply shows that a crash cut it short.
      const waiting: StoredMessage[] = [];
      for await (const message of messages) {
        const isReply = message.info.role === "assistant";
        if (isReply) for (const earlier of waiting.splice(0)) this.add(earlier);
        const isOpen = isReply && !fieldsIn(message.info.time).completed;
        if (isGrowing && (isOpen || waiting.length > 0)) waiting.push(message);
        else this.add(message);
        await this.context.throttle();
      }
      if (waiting[0]) this.add(waiting[0], true);
    };
    const { path } = this.session;
    const store = storeOf(await readStart(path)) ?? storeOf(await readStart(path, limits.identifyBytes));
    await store?.read(this.session, take, this.context.damage);
  }

  /** What the user has undone stays in the database until the next prompt, and is a branch here. */
  transcript(): Transcript {
    const { entries, info } = this;
    const { messageID, partID } = fieldsIn(info.revert);
    const cut = [partID, this.starts.get(messageID)].map((id) => entries.findIndex(({ key }) => key === id));
    const kept = entries[(cut.find((index) => index > 0) ?? 0) - 1];
    const all: SourceBranch = { after: null, entries };
    const live = kept ? { after: kept, entries: [] } : all;
    const title = stringIn(info.title)?.replace(/^(New|Child) session - \d{4}-.*/, "") || undefined;
    const branches = kept ? [all, live] : [all];
    return { sessionIds: [String(info.id)], title, titledByUser: false, branches, live, subagents: [] };
  }

  private add(message: StoredMessage, isUnderWay = false): void {
    const { info, parts } = message;
    if (!isUnderWay) count(this.tally, message);
    const entries = info.role === "assistant" ? readReply(message, isUnderWay) : readPrompt(message);
    if (entries[0]) this.starts.set(info.id, entries[0].key);
    for (const part of parts) if (part.type === "compaction") this.tailId = part.tail_start_id;
    // A fork starts with copies of its parent's messages, which keep their times.
    const isCopy = Number(fieldsIn(info.time).created) < Number(fieldsIn(this.info.time).created);
    for (const entry of entries) {
      if (entry.usage) entry.usage.isCopy = isCopy;
      if (entry.message?.role === "summary") entry.message.keepFrom = this.starts.get(this.tailId);
      this.entries.push(entry);
      this.context.spool.hold(entry);
    }
  }
}

/** Counts what a message holds, with no regard to steps and reverts. */
function count(tally: Tally, { info, parts }: StoredMessage): void {
  const texts = parts.filter(({ type, text }) => type === "text" && stringIn(text)?.trim());
  if (info.role === "user" && texts.some(({ synthetic, ignored }) => !synthetic && !ignored)) tally.note("prompts");
  if (info.role !== "assistant") return;
  if (info.summary !== true) for (const { id } of texts) tally.note("replies", id);
  for (const { id, state } of parts.filter(({ type }) => type === "tool")) {
    tally.note("calls", id);
    const { time, output, error } = fieldsIn(state);
    if (time ? fieldsIn(time).end : output || error) tally.note("results", id);
  }
  const steps = parts.filter(({ type }) => type === "step-finish");
  for (const { tokens } of steps.length > 0 ? steps : [info]) {
    const { input, output, reasoning, cache, total } = fieldsIn(tokens);
    const sum = [input, output, reasoning, ...Object.values(fieldsIn(cache))].map(countIn).reduce((a, b) => a + b);
    tally.noteRequest(Math.min(sum, countIn(total) || sum));
  }
}
