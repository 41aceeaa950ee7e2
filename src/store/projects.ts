import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { z } from "zod";
import { isInside } from "../base/paths.ts";
import { oneLine, shorten } from "../base/text.ts";
import { limits } from "../chat/limits.ts";
import { notFound } from "../chat/problem.ts";
import type { Project } from "../chat/project.ts";
import { compiledOnce } from "./compiled.ts";
import { type Page, type PageRequest, pageOf, readCursor } from "./page.ts";
import type { Database, Tables } from "./schema/tables.ts";
import { now } from "./schema/tables.ts";
import { inheritSpending, rememberSpender } from "./spending.ts";
import type { Transaction } from "./transaction.ts";

function fromRow(row: Tables["projects"]): Project {
  return {
    ...row,
    instructions: JSON.parse(row.instructions),
    allowRules: JSON.parse(row.allowRules),
    denyRules: JSON.parse(row.denyRules),
    mcpServers: JSON.parse(row.mcpServers),
    pinnedFiles: JSON.parse(row.pinnedFiles),
    runCommands: JSON.parse(row.runCommands),
    setupCommand: JSON.parse(row.setupCommand ?? "null"),
    startInWorktree: Boolean(row.startInWorktree),
    continuity: Boolean(row.continuity),
    waitForLimits: Boolean(row.waitForLimits),
    keepWarm: Boolean(row.keepWarm),
    sandbox: Boolean(row.sandbox),
    userSetup: Boolean(row.userSetup),
    trusted: row.trusted === null ? null : Boolean(row.trusted),
  };
}

export async function saveProject({ db, announceProject }: Transaction, project: Project): Promise<void> {
  const row: Tables["projects"] = {
    ...project,
    instructions: JSON.stringify(project.instructions),
    allowRules: JSON.stringify(project.allowRules),
    denyRules: JSON.stringify(project.denyRules),
    mcpServers: JSON.stringify(project.mcpServers),
    pinnedFiles: JSON.stringify(project.pinnedFiles),
    runCommands: JSON.stringify(project.runCommands),
    setupCommand: JSON.stringify(project.setupCommand),
    startInWorktree: Number(project.startInWorktree),
    continuity: Number(project.continuity),
    waitForLimits: Number(project.waitForLimits),
    keepWarm: Number(project.keepWarm),
    sandbox: Number(project.sandbox),
    userSetup: Number(project.userSetup),
    trusted: project.trusted === null ? null : Number(project.trusted),
  };
  await db
    .insertInto("projects")
    .values(row)
    .onConflict((conflict) => conflict.column("id").doUpdateSet(row))
    .execute();
  await inheritSpending(db, project);
  announceProject(project.id, project);
}

const selectProject = compiledOnce((db, id: string) => db.selectFrom("projects").selectAll().where("id", "=", id));

export async function readProject(db: Database, id: string): Promise<Project> {
  const [row] = await selectProject(db, id);
  if (!row) throw notFound("project", id);
  return fromRow(row);
}

export interface ProjectFilter extends PageRequest {
  path?: string;
  projectIds?: string[] | null;
}

/** The oldest comes first. */
export async function listProjects(db: Database, request: ProjectFilter): Promise<Page<Project>> {
  const after = readCursor(request, z.tuple([z.string(), z.string()]));
  let query = db.selectFrom("projects").selectAll().orderBy("createdAt").orderBy("id");
  if (request.path !== undefined) query = query.where("path", "=", request.path);
  if (request.projectIds) query = query.where("id", "in", request.projectIds);
  if (after) query = query.where((row) => row(row.refTuple("createdAt", "id"), ">", row.tuple(...after)));
  const rows = await query.limit(request.limit + 1).execute();
  return pageOf(rows.map(fromRow), request.limit, ({ createdAt, id }) => [createdAt, id]);
}

/** The oldest comes first. */
export const readProjectsAt = compiledOnce((db, path: string) =>
  db.selectFrom("projects").select(["id", "name"]).where("path", "=", path).orderBy("createdAt").orderBy("id"),
);

export async function findScratchProject(db: Database): Promise<Project | undefined> {
  const row = await db.selectFrom("projects").selectAll().where("kind", "=", "scratch").executeTakeFirst();
  return row && fromRow(row);
}

export async function readProjectFolders(db: Database): Promise<string[]> {
  return (await db.selectFrom("projects").select("path").execute()).map(({ path }) => path);
}

/** Returns whether some project's folder is this one, or lies inside it. */
export async function isFolderInUse(db: Database, folder: string): Promise<boolean> {
  return (await readProjectFolders(db)).some((path) => isInside(path, folder));
}

export async function hasChatsInFolder(db: Database, folder: string): Promise<boolean> {
  const chat = await db
    .selectFrom("projects")
    .innerJoin("chats", "chats.projectId", "projects.id")
    .select("chats.id")
    .where((row) => row.or([row("path", "=", folder), row("standIn", "=", folder)]))
    .limit(1)
    .executeTakeFirst();
  return chat !== undefined;
}

/** Returns false and does nothing while the project still holds a chat. */
export async function deleteProjectIfEmpty({ db, announceProject }: Transaction, id: string): Promise<boolean> {
  if (await db.selectFrom("chats").select("id").where("projectId", "=", id).limit(1).executeTakeFirst()) return false;
  await rememberSpender(db, id);
  await db.deleteFrom("projects").where("id", "=", id).execute();
  announceProject(id, null);
  return true;
}

const defaults = {
  permissions: "ask",
  driveMode: "session",
  model: null,
  instructions: "",
  allowRules: [],
  denyRules: [],
  continuity: true,
  waitForLimits: false,
  keepWarm: true,
  sandbox: false,
  trusted: true,
  userSetup: true,
  runCommands: [],
  setupCommand: null,
  startInWorktree: false,
  worktreeBase: null,
  mcpServers: {},
  pinnedFiles: [],
  kind: "folder",
} satisfies Partial<Project>;

/** Returns a project with every setting at its default. */
export function defaultProject(path: string): Project {
  const name = shorten(oneLine(basename(path)), limits.labelChars) || "Project";
  return { id: randomUUID(), name, path, ...defaults, standIn: null, createdAt: now() };
}
