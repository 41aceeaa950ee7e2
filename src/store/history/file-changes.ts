import { posix } from "node:path";
import { sql } from "kysely";
import type { Message, ToolCallBlock } from "../../chat/message.ts";
import { bulkInsert } from "../bulk.ts";
import type { Database, Tables } from "../schema/tables.ts";
import { type DocumentFilter, isOneOfModels, programOf } from "./search.ts";

export type FileChange = Omit<Tables["fileChanges"], "name">;

const insertChanges = bulkInsert("fileChanges");

/** They replace what the same results, or the same turns' checkpoints, said before. */
export async function saveFileChanges(db: Database, changes: readonly FileChange[]): Promise<void> {
  const entryIds = [...new Set(changes.flatMap(({ entryId }) => entryId ?? []))];
  if (entryIds.length > 0) await db.deleteFrom("fileChanges").where("entryId", "in", entryIds).execute();
  for (const turnId of new Set(changes.flatMap(({ entryId, turnId }) => (entryId === null ? turnId : []))))
    await db.deleteFrom("fileChanges").where("turnId", "=", turnId).where("entryId", "is", null).execute();
  await insertChanges(
    db,
    changes.map((change) => ({ ...change, name: posix.basename(change.path) })),
  );
}

/** Finds the call that a result at this depth answers. */
export async function findCall(
  db: Database,
  { turnId, depth, callId }: { turnId: string; depth: number; callId: string },
): Promise<ToolCallBlock | undefined> {
  const row = await db
    .selectFrom("entries")
    .select("message")
    .where("turnId", "=", turnId)
    .where("depth", "<", depth)
    .where("message", "like", '{"role":"assistant"%')
    .where(sql<boolean>`message like ${`%"id":${JSON.stringify(callId).replace(/[!%_]/g, "!$&")}%`} escape '!'`)
    .orderBy("depth", "desc")
    .limit(1)
    .executeTakeFirst();
  const { blocks }: Pick<Message, "blocks"> = JSON.parse(row?.message ?? '{"blocks":[]}');
  return blocks.filter((block) => block.type === "tool_call").find(({ id }) => id === callId);
}

export interface ChangeInChat extends FileChange {
  /** The result that made it, or else the first message of its turn. */
  shownAt: string | null;
  chatId: string;
  model: string;
  projectId: string | null;
  /** Each of these has stood for the project's folder, if it is not null. */
  worktree: string | null;
  workedIn: string | null;
  projectPath: string | null;
  importedFrom: string | null;
}

/** Reads the changes to files of this name, whatever their folder. The newest comes first. */
export function readFileChanges(
  db: Database,
  name: string,
  { projectId, models, until, program }: DocumentFilter,
  page: { offset: number; limit: number },
): Promise<ChangeInChat[]> {
  // A chat may have moved since, and only out of a scratch project do its files go with it.
  const project = sql<string | null>`coalesce(began.id, chats."projectId")`;
  const shownAt = sql<string | null>`coalesce(changes."entryId", (select id from entries
    where entries."turnId" = turns.id and message like '{"role":"user"%' order by depth limit 1), turns."lastEntryId")`;
  let query = db
    .selectFrom("fileChanges as changes")
    .innerJoin("turns", "turns.id", "changes.turnId")
    .leftJoin("chats", "chats.id", "turns.chatId")
    .leftJoin("checkpoints", "checkpoints.turnId", "turns.id")
    .leftJoin("projects as began", (join) =>
      join.onRef("began.id", "=", "turns.beganIn").on("began.kind", "<>", "scratch"),
    )
    .leftJoin("projects", (join) => join.on("projects.id", "=", project))
    .leftJoin("importedProjects as imported", "imported.projectId", "projects.id")
    .selectAll("changes")
    .select(["turns.chatId", "turns.model", "projects.id as projectId", shownAt.as("shownAt"), "chats.worktree"])
    .select(["checkpoints.folder as workedIn", "projects.path as projectPath", "imported.folder as importedFrom"])
    .where("changes.name", "=", name);
  if (projectId !== undefined) query = query.where(sql<string>`coalesce(${project}, ${projectId})`, "=", projectId);
  if (models) query = query.where(isOneOfModels(sql.ref("turns.model"), models));
  if (program) query = query.where(programOf(sql.ref("turns.chatId")), "=", program);
  if (until) query = query.where("changes.createdAt", "<=", until);
  return query.orderBy("changes.createdAt", "desc").limit(page.limit).offset(page.offset).execute();
}
