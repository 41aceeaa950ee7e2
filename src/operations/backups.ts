import { existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type Backup, NewBackup, type Verification } from "../chat/backup.ts";
import { Problem, parse } from "../chat/problem.ts";
import { recordWorktrees } from "../projects/restore-worktrees.ts";
import { requireOnSqlite } from "../store/open.ts";
import { copyDatabase, databaseName, newBackupFolder } from "../store/sqlite/database.ts";
import { verifyDatabase } from "../store/verify.ts";
import { keysNote, takeKeysOut } from "./backup-keys.ts";
import { copyFolder, explainCopyError } from "./copy-folder.ts";
import { fingerprintsFile, keepFingerprints, readFingerprints } from "./key-marks.ts";

/** Names the data folder that a backup came from, so that a restore elsewhere can point its projects there. */
export const originFile = "backed-up-from";

/** What belongs to a running server, is copied another way, or is a cache of the log or of a repository. */
const leftOut =
  /^(lock|server-url|uses-postgres|backups|demo|codex|checkpoints\/shared-\w+|throughline\.db.*|claude\/projects\/[^/]+\/[^/]+\.jsonl)$/;
const settings = ["config.json", "token", "server-id"];

/** Lists the credentials that were good when the server last stopped. */
export const credentialsNote = "credentials-at-stop";

/** Claude keeps an account's sign-in in these files, in that account's folder. A Console login lies in the second. */
export const signInFiles = [".credentials.json", ".claude.json"];

/** The binary's copies of a sign-in, and what it is given of the user's settings and MCP servers at each start. */
const claudeCopies =
  /^([^/]+\/backups\/\.claude\.json.*|claude\/joined|[^/]+\/projects\/throughline-terminal-[^/]+\/(key|settings|mcp-config))$/;

/** What holds credentials or tells of them. No backup gets these, and no restore takes them from an older one. */
export function holdsCredentials(path: string): boolean {
  const name = path.replace(/\.new$/, "");
  if (["service.env", "service.log", credentialsNote, fingerprintsFile].includes(name)) return true;
  return claudeCopies.test(path) || (signInFiles.includes(basename(path)) && dirname(dirname(path)) === ".");
}

export function requireDatabase(folder: string): void {
  requireOnSqlite(folder);
  if (existsSync(join(folder, databaseName))) return;
  throw new Problem("not_found", `${folder} holds no ${databaseName}.`, "Name a data folder or a backup.");
}

/** The locations of an installation's data. */
export interface DataLocation {
  dataFolder: string;
  databaseUrl: string | undefined;
}

export async function verify({ dataFolder, databaseUrl }: DataLocation): Promise<Verification> {
  if (!databaseUrl) requireDatabase(dataFolder);
  return verifyDatabase(dataFolder, databaseUrl);
}

/**
 * Copies a data folder, also while a server runs on it. The backup appears whole or not at all. Its database is
 * always a SQLite file, so any backup can be restored to either database. It holds none of `keys`, nor any key that the
 * data folder was opened with before.
 */
export async function backUp(
  { dataFolder, databaseUrl, keys }: DataLocation & { keys: readonly string[] },
  options: NewBackup = {},
  to = newBackupFolder(dataFolder),
): Promise<Backup> {
  const { files = true } = parse(NewBackup, options);
  if (!databaseUrl) requireDatabase(dataFolder);
  if ((await readdir(to).catch(() => [])).length > 0)
    throw new Problem("conflict", `${to} is not empty.`, "Name a new folder for the backup.");
  let draft = "";
  try {
    await mkdir(dirname(to), { recursive: true, mode: 0o700 });
    draft = await mkdtemp(`${to}.partial-`);
    if (!databaseUrl) await copyDatabase(dataFolder, draft);
    else await (await import("../store/postgres/transfer.ts")).copyFromPostgres(databaseUrl, join(draft, databaseName));
    if (files) await recordWorktrees(dataFolder, draft);
    const isOwn = (path: string): boolean => join(dataFolder, path) === draft;
    await copyFolder(dataFolder, draft, (path) =>
      files ? !leftOut.test(path) && !holdsCredentials(path) && !isOwn(path) : settings.includes(path),
    );
    await takeKeysOut(draft, readFingerprints(dataFolder, keys));
    await writeFile(join(draft, originFile), dataFolder);
    await rename(draft, to);
  } catch (error) {
    if (draft) await rm(draft, { recursive: true, force: true });
    throw explainCopyError(error, "backup");
  }
  return describe(to);
}

/** Notes the keys for later backups, and takes them out of those that the store made before a migration. */
export async function keepKeysOutOfBackups(dataFolder: string, keys: readonly string[]): Promise<void> {
  keepFingerprints(dataFolder, keys);
  for (const { path } of await listBackups(dataFolder))
    if (/-format-\d+$/.test(path) && !existsSync(join(path, keysNote)))
      await takeKeysOut(path, readFingerprints(dataFolder, []));
}

/** Lists the backups in the data folder, newest first. */
export async function listBackups(dataFolder: string): Promise<Backup[]> {
  const names = await readdir(join(dataFolder, "backups")).catch(() => []);
  const folders = names.filter((name) => !name.includes(".partial-")).map((name) => join(dataFolder, "backups", name));
  const backups = folders.filter((folder) => existsSync(join(folder, databaseName))).map(describe);
  return backups.sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}

function describe(path: string): Backup {
  const { mtime, size } = statSync(join(path, databaseName));
  return { path, createdAt: mtime.toISOString(), databaseBytes: size };
}
