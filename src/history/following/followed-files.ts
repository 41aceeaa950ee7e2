import { stat } from "node:fs/promises";
import { basename } from "node:path";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import {
  type FollowedFile,
  findFollowedFile,
  forgetFollowedPath,
  hadChat,
  isErasedSource,
  readFollowedFiles,
  readStoredRecords,
  restampOutcome,
  saveFollowedFile,
} from "../../store/history/followed.ts";
import { readChatsOfFile } from "../../store/history/imports.ts";
import type { Database } from "../../store/schema/tables.ts";
import { isInTerminal } from "../../store/terminals.ts";
import { Batch } from "../importing/batch.ts";
import { type FoundFile, fileOf } from "../importing/find-files.ts";
import { findHostedChat } from "../importing/hosted.ts";
import type { Job } from "../importing/job.ts";
import { chatOfUnchanged } from "../importing/preview.ts";
import { findChat, importSource } from "../importing/run.ts";
import { type TranscriptFile, transcriptOf } from "../importing/scan.ts";
import { Source } from "../importing/source.ts";
import type { ReadContext } from "../reading/format.ts";
import { readerVersion } from "../reading/formats.ts";
import { identify } from "../reading/read-file.ts";
import { hasOnlyGrown, OpenChat, type OpenFile, type ReadEnd } from "./open-chat.ts";
import type { RunningMarks } from "./running-marks.ts";

type Columns = Partial<FollowedFile>;

/** Brings what one file has gained into its chat. The caller holds the lock of imports. */
export class FollowedFiles {
  /** The chats that a prompt is on its way to. A change to one would stop the turn that is about to start. */
  readonly sending = new Set<string>();
  /** The chats that are running, by their files. The one that changed last comes last. */
  private readonly running = new Map<string, { chatId?: string; open: OpenChat }>();
  private readonly db: Database;
  private readonly serverId: string;

  constructor(
    private readonly job: Job,
    private readonly marks: RunningMarks,
  ) {
    this.db = job.deps.store.db;
    this.serverId = job.deps.serverId;
  }

  /** Notes the file's subagents, and returns the files of the chats that have to be read for them. */
  async noteSubagents(path: string): Promise<string[]> {
    const found = await this.ifChanged(path);
    const paths: string[] = [];
    for (const session of found ? await this.sessionsIn(found) : []) {
      const { subagent } = session.opening;
      if (!subagent || (await this.rowOf(session.file))?.stamp === stampOfSession(session, found)) continue;
      const roots = await this.rootsOf(subagent.parentId);
      await this.write(async (db) => {
        const ids = { sessionId: subagent.id, parentId: subagent.parentId ?? null };
        await this.save(db, session, stampOfSession(session, found), ids);
        for (const root of roots) for (const file of [root.file, root.path]) await this.save(db, { ...root, file }, "");
      });
      paths.push(...roots.map((root) => root.path));
    }
    return paths;
  }

  /** Rejects with a conflict if one of the file's chats is at work here, after it has read the others. */
  async readChats(path: string): Promise<void> {
    const found = await this.ifChanged(path);
    if (!found) return;
    const sessions = await this.sessionsIn(found);
    const errors: unknown[] = [];
    for (const session of sessions.filter(({ opening }) => !opening.subagent)) {
      const row = await this.rowOf(session.file);
      if (row?.stamp !== stampOfSession(session, found))
        await this.readChat(found, session, row).catch((e) => errors.push(e));
    }
    if (errors.length > 0) throw errors[0];
    if (sessions.every(({ row }) => row))
      await this.write((db) => this.save(db, { file: path, path }, followedStamp(found)));
  }

  /** Marks a session's files to be read again, though they are unchanged, and returns them. */
  async invalidate(sessionId: string): Promise<string[]> {
    const roots = await this.rootsOf(sessionId);
    for (const root of roots) {
      this.closeChat(root.file);
      await this.write((db) => this.save(db, root, ""));
    }
    return roots.map(({ path }) => path);
  }

  /** The file is tried again when it changes, and at the next start. */
  noteFault(path: string, fault: string): Promise<void> {
    return this.write((db) => this.save(db, { file: path, path }, "", { fault }));
  }

  /** Drops the readers of one chat, or of all. */
  close(chatId?: string): void {
    for (const [file, chat] of this.running) if (!chatId || chat.chatId === chatId) this.closeChat(file);
  }

  private async readChat(file: FoundFile, found: TranscriptFile, row: FollowedFile | undefined): Promise<void> {
    const isHosted = (await findHostedChat(this.db, found)) !== undefined;
    if (!isHosted && row?.chatId && (await this.isAtWork(row.chatId)))
      throw new Problem("conflict", "It has new messages, but its chat is at work.", "They follow after the turn.");
    const stamp = stampOfSession(found, file);
    const ids = { sessionId: found.opening.sessionId ?? null, parentId: null };
    const isErased = (await readChatsOfFile(this.db, found.file)).length === 0 && (await hadChat(this.db, found.file));
    const known = row || isHosted ? undefined : await this.chatOfImported(found);
    if (isErased || isHosted || known) {
      this.closeChat(found.file);
      await this.write((db) => this.save(db, found, stamp, { ...ids, chatId: known ?? null }));
      if (known && !found.row) await this.marks.note(known, found.format.name, file.changedMs ?? 0);
      return;
    }

    const open = this.running.get(found.file)?.open ?? new OpenChat(this.job);
    this.running.delete(found.file);
    try {
      const own = await open.read(found, () => this.resume(found, row));
      const { sessionIds } = own.reader.transcript();
      const parts = await this.subagentsOf(sessionIds);
      for (const part of parts) await open.read(part);
      const readerOf = (part: TranscriptFile) => open.files.get(part.file)?.reader;
      const related = { subagentsOf: () => parts, titles: new Map(found.opening.titles), folders: [], readerOf };
      const source = new Source(related, found, own.reader, own.context);
      const chatId = await this.store(source);
      await this.write(async (db) => {
        const sessionId = sessionIds.at(-1) ?? ids.sessionId;
        await this.save(db, found, stamp, { ...ids, sessionId, chatId: chatId ?? null, resume: resumeOf(own, source) });
        for (const each of [found, ...parts]) await restampOutcome(db, this.job.importId, each.file, each.stamp);
      });
      // The time of a database says nothing of a session that is seen in it for the first time.
      const ownMs = found.row && !row ? Date.parse(source.times.updatedAt) : (file.changedMs ?? 0);
      const changedMs = Math.max(ownMs, ...parts.map((part) => part.changedMs ?? 0));
      const isRunning = chatId && (await this.marks.note(chatId, found.format.name, changedMs));
      if (isRunning && own.end) this.running.set(found.file, { chatId, open });
    } finally {
      if (!this.running.has(found.file)) open.close();
    }
    for (const oldest of [...this.running.keys()].slice(0, -limits.followedOpenChats)) this.closeChat(oldest);
  }

  private async isAtWork(chatId: string): Promise<boolean> {
    return this.sending.has(chatId) || (await isInTerminal(this.db, chatId)) || this.job.deps.control.isBusy(chatId);
  }

  private async store(source: Source): Promise<string | undefined> {
    const { job } = this;
    if (!source.first) return undefined;
    const chatId = await findChat(job, source);
    if (!chatId && (await isErasedSource(this.db, source.identity))) return undefined;
    const batch = new Batch(job, (_, write) => write());
    await importSource(job, source, batch);
    await batch.flush();
    return chatId ?? findChat(job, source);
  }

  /** Returns the chat into which an import has read these files as they are now. */
  private async chatOfImported(found: TranscriptFile): Promise<string | undefined> {
    const chatId = await chatOfUnchanged(this.db, found);
    const ids = [found.opening.sessionId ?? "", basename(found.file, ".jsonl")];
    for (const part of chatId ? await this.subagentsOf(ids) : [])
      if (!(await chatOfUnchanged(this.db, part))) return undefined;
    return chatId;
  }

  /** The chat's stored records stand in for the start of its file, unless an import has added to them since. */
  private async resume({ path, format }: TranscriptFile, row?: FollowedFile): Promise<ReadContext["resume"]> {
    if (!row?.resume || !row.chatId) return undefined;
    const { end, count, version }: { end: ReadEnd; count: number; version: number } = JSON.parse(row.resume);
    if (version !== readerVersion || !(await hasOnlyGrown(path, end))) return undefined;
    const records = await readStoredRecords(this.db, row.chatId, format.runtime, count);
    return records && { position: { bytes: end.bytes, line: end.line }, records };
  }

  private async rootsOf(sessionId: string | undefined): Promise<FollowedFile[]> {
    const ids = new Set(sessionId ? [sessionId] : []);
    const roots: FollowedFile[] = [];
    for (const id of ids) {
      for (const row of await readFollowedFiles(this.db, this.serverId, "sessionId", id))
        if (row.parentId) ids.add(row.parentId);
        else roots.push(row);
    }
    return roots;
  }

  /** Returns the subagents of these sessions, and theirs in turn. */
  private async subagentsOf(sessionIds: readonly string[]): Promise<TranscriptFile[]> {
    const ids = new Set(sessionIds);
    const listed = new Map<string, TranscriptFile[]>();
    const parts: TranscriptFile[] = [];
    for (const id of ids) {
      for (const { file, path, sessionId } of await readFollowedFiles(this.db, this.serverId, "parentId", id)) {
        const found = !listed.has(path) && (await statFile(path));
        if (found) listed.set(path, await this.sessionsIn(found));
        parts.push(...(listed.get(path) ?? []).filter((session) => session.file === file));
        if (sessionId) ids.add(sessionId);
      }
    }
    return parts;
  }

  /** The start of a running chat's file is not read again. */
  private async sessionsIn(found: FoundFile): Promise<TranscriptFile[]> {
    const open = [...this.running.values()].map(({ open }) => open.files.get(found.file)).find(Boolean);
    if (open && (await hasOnlyGrown(found.file, open.end))) {
      const { format, path, opening, hasMessages } = open.found;
      return [transcriptOf(found, format, { path, opening, hasMessages })];
    }
    const identity = await identify(found.file);
    if (identity.kind !== "sessions") return [];
    return identity.sessions.map((session) => transcriptOf(found, identity.format, session));
  }

  /** A file that is gone leaves its chat as it is. */
  private async ifChanged(path: string): Promise<FoundFile | undefined> {
    const [found, row] = [await statFile(path), await this.rowOf(path)];
    if (!found && row) await this.write((db) => forgetFollowedPath(db, this.serverId, path));
    return found && followedStamp(found) !== row?.stamp ? found : undefined;
  }

  private rowOf(file: string): Promise<FollowedFile | undefined> {
    return findFollowedFile(this.db, this.serverId, file);
  }

  private save(db: Database, { file, path }: Pick<FollowedFile, "file" | "path">, stamp: string, more?: Columns) {
    return saveFollowedFile(db, { serverId: this.serverId, file, path, stamp, ...more });
  }

  private write(work: (db: Database) => Promise<void>): Promise<void> {
    return this.job.deps.store.write(({ db }) => work(db), { area: "imports" });
  }

  private closeChat(file: string): void {
    this.running.get(file)?.open.close();
    this.running.delete(file);
  }
}

/** A corrected reader has each file read again. */
export function followedStamp({ stamp }: FoundFile): string {
  return `${stamp}:${readerVersion}`;
}

function stampOfSession(session: TranscriptFile, file: FoundFile | undefined): string {
  return session.row || !file ? session.stamp : followedStamp(file);
}

/** The order in which records were stored is the order of their file only where it has one branch. */
function resumeOf({ end }: OpenFile, { transcript, entries }: Source): string | null {
  if (!end || transcript.branches.length > 1) return null;
  return JSON.stringify({ end, count: entries.length, version: readerVersion });
}

/** A database's log of writes counts as part of it. */
async function statFile(path: string): Promise<FoundFile | undefined> {
  const [own, log] = await Promise.all([path, `${path}-wal`].map((each) => stat(each).catch(() => undefined)));
  if (!own?.isFile()) return undefined;
  const found = fileOf(path, own);
  if (!log) return found;
  const stamp = `${found.stamp}:${log.size}:${log.mtimeMs}`;
  return { ...found, stamp, changedMs: Math.max(own.mtimeMs, log.mtimeMs) };
}
