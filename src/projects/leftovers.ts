import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { type ChatRow, countChatsInWorktree, readChatRows } from "../store/chats.ts";
import { hasChatsInFolder, readProject } from "../store/projects.ts";
import type { Database } from "../store/schema/tables.ts";
import { readSessions } from "../store/sessions.ts";
import { type ProjectDeps, sharedFolderOf } from "./deps.ts";

// This file clears up what is kept for chats outside the log, the transcripts and the checkpoints.

/** This folder holds copies of the user's edits that a restore in this chat replaced. */
export function backupFolderOf(deps: ProjectDeps, chatId = ""): string {
  return join(sharedFolderOf(deps), "replaced", chatId);
}

export async function sweepBackups(deps: ProjectDeps): Promise<void> {
  for (const id of await readdir(backupFolderOf(deps)).catch(() => [])) {
    const [chat] = await readChatRows(deps.store.db, { id });
    if (!chat) await rm(backupFolderOf(deps, id), { recursive: true, force: true });
  }
}

/**
 * Lists every folder in which these chats work or have worked. Only their rows tell, so call it before they are erased.
 */
export async function foldersOf(db: Database, chats: readonly ChatRow[]): Promise<Set<string>> {
  const folders = new Set<string>();
  for (const { id, projectId, worktree } of chats) {
    const { path, standIn } = await readProject(db, projectId);
    const earlier = (await readSessions(db, id)).map(({ bound }) => bound.folder);
    for (const folder of [path, standIn, worktree, ...earlier]) if (folder) folders.add(folder);
  }
  return folders;
}

/** The chats of a folder share the agent's memory of it, so that goes with the last of them. */
export async function sweepMemories(deps: ProjectDeps, folders: ReadonlySet<string>): Promise<void> {
  const { db } = deps.store;
  for (const folder of folders) {
    if ((await hasChatsInFolder(db, folder)) || (await countChatsInWorktree(db, folder)) > 0) continue;
    for (const { runtime } of deps.catalog.providers.values()) {
      await runtime.eraseMemory?.(folder, deps.accounts.configFolders());
    }
  }
}
