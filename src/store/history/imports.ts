import type { Updateable } from "kysely";
import { z } from "zod";
import {
  type Check,
  countKinds,
  type Damage,
  type Import,
  type ImportSummary,
  noCounts,
  type SkippedKind,
} from "../../chat/import.ts";
import { notFound } from "../../chat/problem.ts";
import { bulkInsert } from "../bulk.ts";
import { isLocked } from "../cluster/locks.ts";
import { compiledOnce } from "../compiled.ts";
import { type Page, type PageRequest, pageOf, readCursor } from "../page.ts";
import { type Database, now, parseOrNull, type Tables } from "../schema/tables.ts";

/** What became of one file. */
export interface FileOutcome {
  file: string;
  stamp: string;
  outcome: "chat" | SkippedKind;
  reason: string;
  chatId?: string;
  damage?: Damage[];
  check?: Check;
}

type OpenStatus = "running" | "following";

/** Whoever makes or grows imported chats holds this lock. */
export const importsLock = "imports";

export async function insertImport(
  db: Database,
  id: string,
  paths: string[],
  status: OpenStatus = "running",
): Promise<void> {
  await db
    .insertInto("imports")
    .values({ id, status, paths: JSON.stringify(paths), files: 0, createdAt: now() })
    .execute();
}

export async function updateImport(db: Database, id: string, changes: Updateable<Tables["imports"]>): Promise<void> {
  await db.updateTable("imports").set(changes).where("id", "=", id).execute();
}

/** Returns false once it has ended, or was given up with its server. */
export async function isImportRunning(db: Database, id: string, status: OpenStatus = "running"): Promise<boolean> {
  const query = db.selectFrom("imports").select("id").where("id", "=", id).where("status", "=", status);
  return (await query.executeTakeFirst()) !== undefined;
}

/** Returns the lock that a server holds for as long as it runs an import. */
export function lockOfImport(id: string): string {
  return `import ${id}`;
}

/** Ends the imports that neither this server nor another is running. Gives how many go on. */
export async function interruptAbandonedImports(db: Database, runningHere: string[]): Promise<number> {
  let living = 0;
  for (const { id } of await db.selectFrom("imports").select("id").where("status", "=", "running").execute()) {
    if (runningHere.includes(id) || (await isLocked(db, lockOfImport(id)))) living += 1;
    else await updateImport(db, id, { status: "interrupted", endedAt: now() });
  }
  return living;
}

const insertOutcomes = bulkInsert("importFiles", (insert) => insert.onConflict((conflict) => conflict.doNothing()));

/** The first outcome of a file stands. */
export function saveOutcomes(db: Database, importId: string, outcomes: readonly FileOutcome[]): Promise<void> {
  const rows = outcomes.map(({ reason, damage = [], chatId = null, check, ...file }) => ({
    importId,
    chatId,
    ...file,
    reason: JSON.stringify(reason),
    damage: JSON.stringify(damage),
    checked: check ? JSON.stringify(check) : null,
  }));
  return insertOutcomes(db, rows);
}

export async function noteKeptChat(db: Database, importId: string, chatId: string, reason: string): Promise<void> {
  await db
    .updateTable("importFiles")
    .set({ reason: JSON.stringify(reason) })
    .where((row) => row.and({ importId, chatId, outcome: "chat" }))
    .execute();
}

export async function readReportedFiles(db: Database, importId: string): Promise<string[]> {
  const rows = await db.selectFrom("importFiles").select("file").where("importId", "=", importId).execute();
  return rows.map(({ file }) => file);
}

/** Returns the chats, among those that still exist, into which a file was read. */
export const readChatsOfFile = compiledOnce((db, file: string) =>
  db
    .selectFrom("importFiles")
    .innerJoin("chats", "chats.id", "importFiles.chatId")
    .select(["chats.id as chatId", "stamp"])
    .distinct()
    .where("file", "=", file)
    .where("outcome", "<>", "failed"),
);

/** Returns whether an import has read the file as it is now, and found no conversation. */
export async function wasEmpty(db: Database, { file, stamp }: Pick<FileOutcome, "file" | "stamp">): Promise<boolean> {
  const query = db.selectFrom("importFiles").select("file").limit(1);
  return (await query.where((row) => row.and({ file, stamp, outcome: "empty" })).execute()).length > 0;
}

async function summaryOf(db: Database, { paths, files, error, ...row }: Tables["imports"]): Promise<ImportSummary> {
  const counts = await db
    .selectFrom("importFiles")
    .select(({ fn }) => ["outcome", fn.countAll().as("count")])
    .where("importId", "=", row.id)
    .groupBy("outcome")
    .execute();
  const filesDone = counts.reduce((sum, { count }) => sum + Number(count), 0);
  const chats = Number(counts.find(({ outcome }) => outcome === "chat")?.count ?? 0);
  const progress = { files: Math.max(files, filesDone), filesDone, chats };
  const skipped = counts.filter(({ outcome }) => outcome !== "chat");
  const skippedCounts = Object.fromEntries(skipped.map(({ outcome, count }) => [outcome, Number(count)]));
  return { ...row, paths: JSON.parse(paths), progress, skippedCounts, error: parseOrNull(error) };
}

async function readImportSummary(db: Database, id: string): Promise<ImportSummary> {
  const row = await db.selectFrom("imports").selectAll().where("id", "=", id).executeTakeFirst();
  if (!row) throw notFound("import", id);
  return summaryOf(db, row);
}

/** The newest comes first. */
export async function listImports(db: Database, request: PageRequest): Promise<Page<ImportSummary>> {
  const before = readCursor(request, z.tuple([z.string(), z.string()]));
  let query = db.selectFrom("imports").selectAll().orderBy("createdAt", "desc").orderBy("id", "desc");
  if (before) query = query.where((row) => row(row.refTuple("createdAt", "id"), "<", row.tuple(...before)));
  const rows = await query.limit(request.limit + 1).execute();
  const { items, next } = pageOf(rows, request.limit, ({ createdAt, id }) => [createdAt, id]);
  return { items: await Promise.all(items.map((row) => summaryOf(db, row))), next };
}

export async function readImport(db: Database, id: string): Promise<Import> {
  const summary = await readImportSummary(db, id);
  const rows = await db
    .selectFrom("importFiles")
    .leftJoin("chats", "chats.id", "importFiles.chatId")
    .leftJoin("projects", "projects.id", "chats.projectId")
    .select(["file", "outcome", "reason", "damage", "chats.id as chatId", "title", "projectId", "path", "standIn"])
    .select(["trashedAt", "checked"])
    .where("importId", "=", id)
    .orderBy("file")
    .execute();
  const keptProjects = summary.status === "undone" ? await readKeptProjects(db, id) : [];
  const lists = { chats: [], skipped: [], damage: [], missingFolders: [], kept: [], keptProjects };
  const report: Import = { ...summary, ...lists, ...sumChecks(rows) };
  const missing = new Map<string, string>();
  for (const { file, outcome, reason, damage, chatId, title, projectId, path, standIn, trashedAt } of rows) {
    const location = trashedAt ? " Its chat is in the trash." : "";
    if (outcome !== "chat") report.skipped.push({ file, reason: JSON.parse(reason) + location, kind: outcome, chatId });
    else if (chatId) report.chats.push({ id: chatId, file, title });
    for (const each of JSON.parse(damage) as Damage[]) report.damage.push({ file, ...each });
    if (standIn && projectId && path) missing.set(projectId, path);
    if (summary.status !== "undone" || !chatId || (outcome !== "chat" && outcome !== "appended")) continue;
    const why =
      outcome === "chat"
        ? JSON.parse(reason) || "It was continued since."
        : "It was there before, and keeps what this import added.";
    report.kept.push({ id: chatId, title, reason: why });
  }
  return { ...report, missingFolders: [...missing].map(([projectId, path]) => ({ projectId, path })) };
}

function sumChecks(
  rows: Pick<Tables["importFiles"], "file" | "chatId" | "checked">[],
): Pick<Import, "counted" | "missing"> {
  const sum: Pick<Import, "counted" | "missing"> = { counted: { ...noCounts }, missing: [] };
  for (const { file, chatId, checked } of rows) {
    const check = parseOrNull<Check>(checked);
    if (!check) continue;
    for (const kind of countKinds) sum.counted[kind] += check.counted[kind];
    if (countKinds.some((kind) => check.missing[kind] > 0)) sum.missing.push({ file, chatId, ...check.missing });
  }
  return sum;
}

async function readKeptProjects(db: Database, importId: string): Promise<Import["keptProjects"]> {
  const rows = await db
    .selectFrom("importedProjects")
    .innerJoin("projects", "projects.id", "importedProjects.projectId")
    .select(["id", "name", "keptReason"])
    .where("importId", "=", importId)
    .orderBy("name")
    .execute();
  return rows.flatMap(({ id, name, keptReason }) => (keptReason ? { id, name, reason: keptReason } : []));
}
