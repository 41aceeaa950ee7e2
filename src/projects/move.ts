import { cp } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type Chat, Move, Promotion } from "../chat/chat.ts";
import { codeOf, parse } from "../chat/problem.ts";
import { announceChat, readLivingChat } from "../engine/chats.ts";
import { resolveFolder } from "../engine/folders.ts";
import { readSetting } from "../engine/setting.ts";
import { readChat, updateChat } from "../store/chats.ts";
import { readCheckpointsOfBranch } from "../store/checkpoints.ts";
import { readProject } from "../store/projects.ts";
import { editsOf } from "./checkpoints/changes.ts";
import type { Checkpoints } from "./checkpoints/checkpoints.ts";
import { shownPath } from "./checkpoints/shadow.ts";
import { addProject } from "./create.ts";
import { locate } from "./files.ts";
import { type Premises, requireIdle } from "./premises.ts";
import { leaveWorktree } from "./worktrees.ts";

/**
 * Only the chat's row changes. A running turn ends where it began, and the next one finds that its folder differs from
 * the binding's and rebuilds there.
 */
export async function moveChat(premises: Premises, chatId: string, input: Move): Promise<Chat> {
  const { projectId } = parse(Move, input);
  const { store, workers } = premises.core;
  await readProject(store.db, projectId);
  if ((await readLivingChat(store.db, chatId)).projectId === projectId) return readChat(store.db, chatId);
  await leaveWorktree(premises, chatId);
  const chat = await store.write(async (transaction) => {
    await readLivingChat(transaction.db, chatId);
    await readProject(transaction.db, projectId);
    await updateChat(transaction.db, chatId, { projectId });
    return announceChat(transaction, chatId);
  });
  // The new project's permissions hold at once, and its drive mode may close the agent.
  await workers.applySettings({ chatId });
  return chat;
}

/** Moves a chat to a new project, which starts with the settings of the old. */
export async function promoteChat(
  premises: Premises,
  checkpoints: Checkpoints,
  chatId: string,
  input: Promotion,
): Promise<Chat> {
  const promotion = parse(Promotion, input);
  const { core } = premises;
  const chat = await readLivingChat(core.store.db, chatId);
  const { id, kind, path, standIn, createdAt, pinnedFiles, ...settings } = await readProject(
    core.store.db,
    chat.projectId,
  );
  // All that can refuse comes first, so that a refusal leaves no project behind.
  if (promotion.path !== undefined) resolveFolder(promotion.path, core.home);
  if (kind === "scratch") await requireIdle(core, chatId);
  await leaveWorktree(premises, chatId);
  const project = await addProject(premises, { ...settings, ...promotion });
  if (kind === "scratch") await copyOwnFiles(premises, checkpoints, chatId, project.path);
  return moveChat(premises, chatId, { projectId: project.id });
}

/** The scratch folder is shared, so a chat takes along only what its own turns wrote. Nothing is overwritten. */
async function copyOwnFiles(premises: Premises, checkpoints: Checkpoints, chatId: string, to: string): Promise<void> {
  const { db } = premises.core.store;
  const { chat, folder } = await readSetting(db, chatId);
  const edits = await editsOf(checkpoints.shadowOf(folder), await readCheckpointsOfBranch(db, chat.headId));
  for (const path of new Set(edits.map((edit) => shownPath(edit.path)))) {
    const parent = await locate({ ...premises, folder }, dirname(path)).catch(() => null);
    if (!parent) continue;
    const options = { force: false, verbatimSymlinks: true, recursive: true };
    await cp(join(parent, basename(path)), join(to, path), options).catch((error) => {
      // A later turn deleted it.
      if (codeOf(error) !== "ENOENT") throw error;
    });
  }
}
