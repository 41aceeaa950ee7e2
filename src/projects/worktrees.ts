import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { isInside } from "../base/paths.ts";
import { type Chat, NewWorktree } from "../chat/chat.ts";
import { limits } from "../chat/limits.ts";
import type { MovePreview, Staying } from "../chat/move-preview.ts";
import { Problem, parse } from "../chat/problem.ts";
import {
  announceChat,
  countChatsInWorktree,
  readChat,
  readChatRow,
  readLivingChat,
  updateChat,
} from "../store/chats.ts";
import { readMembers } from "../store/cluster/nodes.ts";
import { type ChatContext, readChatContext, sandboxOf } from "../workspace/chat-context.ts";
import { requireFolder } from "../workspace/folders.ts";
import { type ProjectDeps, requireIdle } from "./deps.ts";
import { headOf, requireRepository } from "./git/repository.ts";
import { describeRemoval, planRemoval, type Removal, removeWorktree, worktreesFolderOf } from "./remove-worktree.ts";

/** Gives a chat a checkout of its own, on a new branch from the project's HEAD or on a branch that exists. */
export async function addWorktree(deps: ProjectDeps, chatId: string, input: NewWorktree = {}): Promise<Chat> {
  const { env } = deps;
  const { branch = `throughline/${chatId.slice(0, 8)}` } = parse(NewWorktree, input);
  if ((await readLivingChat(deps.store.db, chatId)).worktree) {
    throw new Problem("conflict", "This chat already has a worktree.", "Remove that one first.");
  }
  await requireIdle(deps, chatId);
  const { project, folder } = await readChatContext(deps.store.db, chatId);
  requireFolder(folder);
  const repository = await requireRepository(folder, env);
  const { git, inert, prefix } = repository;
  const ref = `refs/heads/${branch}`;
  if (branch.startsWith("-") || (await inert.lineOrNull(["check-ref-format", ref])) === null) {
    throw new Problem("invalid", `${JSON.stringify(branch)} cannot name a branch.`, "Choose one such as fix/login.");
  }
  if (!(await headOf(repository))) {
    throw new Problem("conflict", "The repository has no commit to start a worktree from.", "Commit something first.");
  }
  const root = join(worktreesFolderOf(deps), randomUUID().slice(0, 8));
  const exists = (await inert.lineOrNull(["show-ref", "--verify", ref])) !== null;
  const operands = exists ? ["--", root, branch] : ["-b", branch, "--", root];
  const sandbox = sandboxOf(deps, { project, folder: root });
  if (sandbox) await mkdir(root, { recursive: true });
  // A checkout runs the repository's hooks and filters.
  await (project.trusted ? git : inert)
    .within(sandbox)
    .run(["worktree", "add", "--quiet", ...operands], { timeoutMs: limits.longGitMs });
  await mkdir(join(root, prefix), { recursive: true });
  return setWorktree(deps, chatId, join(root, prefix));
}

/**
 * Sends a chat back to its project's folder. The worktree goes with the last chat in it. Its branch stays, and what no
 * commit holds is kept in a folder that the answer names.
 */
export async function leaveWorktree(
  deps: ProjectDeps,
  chatId: string,
  adjust: (removal: Removal) => Removal = requireRemovable,
): Promise<Chat> {
  const { store, control } = deps;
  const { worktree } = await readChatRow(store.db, chatId);
  if (worktree === null) return { ...(await readChat(store.db, chatId)), keptFolders: [] };
  await requireIdle(deps, chatId);
  await refuseIfElsewhere(deps, worktree);
  return control.exclusive(chatId, "folder_changed", async () => {
    const removal = await planLeaving(deps, worktree);
    const keptFolders = removal ? await removeWorktree(adjust(removal)) : [worktree];
    return { ...(await setWorktree(deps, chatId, null)), keptFolders };
  });
}

/** Returns what becomes of the chat's files if it leaves its worktree or moves. It refuses where that would. */
export async function previewLeaving(deps: ProjectDeps, chatId: string): Promise<MovePreview> {
  const { chat, folder } = await readChatContext(deps.store.db, chatId);
  const staying = (stays: Staying[]): MovePreview => ({ files: [], comes: [], stays });
  if (!chat.worktree) return staying([{ what: `The chat's files stay in ${folder}.`, files: [] }]);
  await refuseIfElsewhere(deps, folder);
  const removal = await planLeaving(deps, folder);
  return staying(removal ? await describeRemoval(requireRemovable(removal)) : describeSharing(folder));
}

/** Returns null while another chat works there too. */
export async function planLeaving(deps: ProjectDeps, worktree: string): Promise<Removal | null> {
  return (await countChatsInWorktree(deps.store.db, worktree)) > 1 ? null : planRemoval(deps, worktree);
}

export function describeSharing(worktree: string): Staying[] {
  return [{ what: `The worktree stays in ${worktree}, since another chat works there.`, files: [] }];
}

function requireRemovable(removal: Removal): Removal {
  if (removal.kind === "stay" && removal.refusal) throw removal.refusal;
  return removal;
}

/** Only a server that sees a worktree can tell whether work would be lost with it. */
export async function refuseIfElsewhere({ coordinator, store }: ProjectDeps, worktree: string): Promise<void> {
  if (!coordinator.isShared || existsSync(worktree)) return;
  const others = (await readMembers(store.db)).filter(({ id }) => id !== coordinator.nodeId);
  const owner = others.find(({ dataFolder }) => isInside(worktree, dataFolder));
  if (owner) throw new Problem("conflict", `The chat's worktree is on the server ${owner.name}.`, "Ask that server.");
}

/** The usual remedy for a missing folder, another path for the project, would not help here. */
export async function requireWorktree({ chat: { worktree } }: ChatContext): Promise<void> {
  if (worktree === null || existsSync(worktree)) return;
  const remedy = "Have the chat leave its worktree, to go on in the project's folder.";
  throw new Problem("conflict", `The chat's worktree ${worktree} no longer exists.`, remedy);
}

function setWorktree(deps: ProjectDeps, chatId: string, worktree: string | null): Promise<Chat> {
  return deps.store.write(
    async (transaction) => {
      await updateChat(transaction.db, chatId, { worktree });
      return announceChat(transaction, chatId);
    },
    { chatId },
  );
}
