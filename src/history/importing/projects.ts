import { realpathSync, statSync } from "node:fs";
import { isAbsolute, join, win32 } from "node:path";
import { digest } from "../../base/digest.ts";
import { oneLine, shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import type { Project } from "../../chat/project.ts";
import { findProjectOfFolder, insertImportedProject } from "../../store/history/imported.ts";
import { defaultProject, readProjectFolders, readProjectsAt, saveProject } from "../../store/projects.ts";
import type { Transaction } from "../../store/transaction.ts";
import { nameAmongFolders } from "../../wording/distinct-names.ts";
import type { Job } from "./job.ts";

/** Returns the folder's real path, or null if there is no such folder on this machine. */
export function existingFolder(path: string | null): string | null {
  try {
    return path !== null && isAbsolute(path) && statSync(path).isDirectory() ? realpathSync.native(path) : null;
  } catch {
    return null;
  }
}

/** What an export may say of its project. None of it lets an agent do more. */
type ImportedSettings = Partial<Pick<Project, "name" | "denyRules" | "sandbox" | "userSetup">>;

/** Returns the project that an import makes for a folder. Nobody has chosen that folder, so it is not trusted. */
export function projectAsImported(folder: string, settings: ImportedSettings): Project {
  // The Windows rules split at either slash, and a transcript may come from either system.
  const name = shorten(oneLine(win32.basename(folder)), limits.labelChars) || "Imported chats";
  return { ...defaultProject(folder || "(unknown)"), name, ...settings, trusted: null };
}

/**
 * Returns the id of the project for a working folder. It is made if need be, with a stand-in if the folder is gone, and
 * with a name that tells it from the other projects and from its `neighbours` in this import.
 */
export async function projectOfFolder(
  job: Job,
  transaction: Transaction,
  named: string | undefined,
  given: ImportedSettings = {},
  neighbours: readonly string[] = [],
): Promise<string> {
  const { db } = transaction;
  const existing = existingFolder(named ?? null);
  const folder = existing ?? (named ?? "").toWellFormed().replace(/\p{Cc}/gu, "");
  const projects = await readProjectsAt(db, folder);
  const atFolder = projects.find(({ name }) => name === given.name) ?? projects[0];
  const known = atFolder?.id ?? (await findProjectOfFolder(db, folder));
  if (known) return known;

  const folders = [...neighbours.filter((each) => each !== named), ...(await readProjectFolders(db))];
  const settings = { name: nameAmongFolders(projectAsImported(folder, {}).name, folder, folders), ...given };
  const standIn = existing ? null : join(job.dataFolder, "stand-ins", digest(folder).slice(0, 12));
  const project = { ...projectAsImported(folder, settings), standIn };
  await saveProject(transaction, project);
  const origin = { importId: job.importId, folder, settings: JSON.stringify(settings) };
  await insertImportedProject(db, { projectId: project.id, ...origin });
  return project.id;
}
