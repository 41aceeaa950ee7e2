import { randomUUID } from "node:crypto";
import { sql, type Updateable } from "kysely";
import { z } from "zod";
import type { Chat } from "../chat/chat.ts";
import { notFound, Problem } from "../chat/problem.ts";
import { compiledOnce, compiledPerColumns } from "./compiled.ts";
import { type Page, type PageRequest, pageOf, readCursor } from "./page.ts";
import { isNotHeld } from "./queue.ts";
import type { Database, Tables } from "./schema/tables.ts";
import { now } from "./schema/tables.ts";
import type { Transaction } from "./transaction.ts";

/** A chat with what only the engine sees: its head, and the cause that it holds. */
export type ChatRow = Tables["chats"];

const status = sql<Chat["status"]>`case
  when exists (select 1 from approvals where status = 'pending' and "chatId" = chats.id) then 'waiting'
  when exists (select 1 from turns where status in ('queued', 'running') and "chatId" = chats.id and ${isNotHeld})
    then 'running'
  when (select status from turns where "chatId" = chats.id order by position desc limit 1)
    in ('failed', 'interrupted') then 'failed'
  else 'idle' end`;

const terminals = sql<string | null>`(select "chatId" from terminals where "chatId" = chats.id)`;

const comparisons = sql<Chat["comparison"] | null>`(select case when "keptId" is null then 'open' else 'decided' end
  from "comparedChats" where ("chatId" = chats.id or "parentId" = chats.id) and "turnId" is not null
  order by "comparedChats"."createdAt" desc limit 1)`;

type WorktreeColumns = Omit<Tables["worktrees"], "folder" | "setupOutput">;
type ShownRow = ChatRow &
  WorktreeColumns & { program: string | null; quietAt: string | null; diverged: number | null } & Pick<
    Chat,
    "status"
  > & { terminal: string | null; folder: string | null; comparison: Chat["comparison"] | null };

function selectChats(db: Database) {
  return db
    .selectFrom("chats")
    .leftJoin("worktrees", "worktrees.folder", "chats.worktree")
    .leftJoin("followedChats", "followedChats.chatId", "chats.id")
    .selectAll("chats")
    .select(["program", "quietAt", "diverged"])
    .select(["folder", "branch", "baseBranch", "baseCommit", "ahead", "behind", "setup"])
    .select([status.as("status"), terminals.as("terminal"), comparisons.as("comparison")]);
}

function fromRow({ headId, cause, titledByUser, terminal, comparison, ...shown }: ShownRow): Chat {
  const { folder, branch, baseBranch, baseCommit, ahead, behind, setup, program, quietAt, diverged, ...row } = shown;
  const checkout = { branch, baseBranch, baseCommit, ahead, behind, setup: setup && JSON.parse(setup).status };
  const continuity = row.continuity === null ? null : Boolean(row.continuity);
  return {
    ...row,
    ...(folder !== null && { checkout }),
    ...(comparison && { comparison }),
    ...(program && { followed: { program, running: (quietAt ?? "") > now(), diverged: Boolean(diverged) } }),
    continuity,
    archived: Boolean(row.archived),
    starred: Boolean(row.starred),
    unread: Boolean(row.unread),
    inTerminal: terminal !== null,
  };
}

const insert = compiledPerColumns((db, row: ChatRow) => db.insertInto("chats").values(row));

export async function insertChat(db: Database, row: ChatRow): Promise<void> {
  await insert(db, row);
}

const update = compiledPerColumns((db, changes: Updateable<ChatRow>, id: string) =>
  db.updateTable("chats").set(changes).where("id", "=", id),
);

export async function updateChat(db: Database, id: string, changes: Updateable<ChatRow>): Promise<void> {
  await update(db, changes, id);
}

const selectChat = compiledOnce((db, id: string) => db.selectFrom("chats").selectAll().where("id", "=", id));

export async function readChatRow(db: Database, id: string): Promise<ChatRow> {
  const [row] = await selectChat(db, id);
  if (!row) throw notFound("chat", id);
  return row;
}

export function readChatRows(
  db: Database,
  filter: { id: string } | { projectId: string } | { inTrash: true },
): Promise<ChatRow[]> {
  const query = db.selectFrom("chats").selectAll();
  return (
    "inTrash" in filter ? query.where("trashedAt", "is not", null) : query.where((row) => row.and(filter))
  ).execute();
}

export async function readForkTitles(db: Database, projectId: string): Promise<Set<string | null>> {
  const query = db.selectFrom("chats").select("title").where("projectId", "=", projectId);
  return new Set((await query.where("title", "like", "% (fork%").execute()).map(({ title }) => title));
}

export async function countChatsInWorktree(db: Database, worktree: string): Promise<number> {
  return (await db.selectFrom("chats").select("id").where("worktree", "=", worktree).execute()).length;
}

const selectShownChat = compiledOnce((db, id: string) => selectChats(db).where("id", "=", id));

export async function readChat(db: Database, id: string): Promise<Chat> {
  const [row] = await selectShownChat(db, id);
  if (!row) throw notFound("chat", id);
  return fromRow(row);
}

export interface ChatFilter extends PageRequest {
  projectId?: string;
  projectIds?: string[] | null;
  view?: "active" | "archived" | "trash";
  idPrefix?: string;
}

/** The most recently active chat comes first. */
export async function listChats(db: Database, filter: ChatFilter): Promise<Page<Chat>> {
  const { projectId, view = "active", idPrefix, limit } = filter;
  const before = readCursor(filter, z.tuple([z.string(), z.string()]));
  let query = selectChats(db).orderBy("updatedAt", "desc").orderBy("id", "desc");
  if (idPrefix) query = query.where("id", ">=", idPrefix).where("id", "<", `${idPrefix}z`);
  else if (view === "trash") query = query.where("trashedAt", "is not", null);
  else query = query.where("trashedAt", "is", null).where("archived", "=", Number(view === "archived"));
  if (projectId) query = query.where("projectId", "=", projectId);
  if (filter.projectIds) query = query.where("projectId", "in", filter.projectIds);
  if (before) query = query.where((row) => row(row.refTuple("updatedAt", "id"), "<", row.tuple(...before)));
  const rows = await query.limit(limit + 1).execute();
  return pageOf(rows.map(fromRow), limit, ({ updatedAt, id }) => [updatedAt, id]);
}

export async function chatExists(db: Database, id: string): Promise<boolean> {
  return (await db.selectFrom("chats").select("id").where("id", "=", id).executeTakeFirst()) !== undefined;
}

export async function announceChat({ db, emit }: Transaction, id: string): Promise<Chat> {
  await emit(id, { type: "chat", chat: await readChat(db, id) });
  return readChat(db, id);
}

export async function readLivingChat(db: Database, id: string): Promise<ChatRow> {
  return requireLiving(await readChatRow(db, id));
}

/** Refuses a chat that is in the trash. */
export function requireLiving(chat: ChatRow): ChatRow {
  if (chat.trashedAt) throw new Problem("gone", "This chat is in the trash.", "Restore it, or start a new chat.");
  return chat;
}

/** Returns a chat with no history and every setting at its default. */
export function defaultChatRow(projectId: string, model: string): ChatRow {
  const marks = { title: null, titledByUser: 0, archived: 0, starred: 0, unread: 0 };
  const settings = {
    model,
    thinking: "default",
    permissions: null,
    continuity: null,
    account: null,
    worktree: null,
  } as const;
  const history = { forkedFrom: null, headId: null, cause: null, lastEventId: 0 };
  const times = { createdAt: now(), updatedAt: now(), trashedAt: null };
  return { id: randomUUID(), projectId, ...marks, ...settings, ...history, ...times };
}
