import { existsSync } from "node:fs";
import { isInside } from "../base/paths.ts";
import type { Chat } from "../chat/chat.ts";
import type { MovePreview, Staying } from "../chat/move-preview.ts";
import { Problem } from "../chat/problem.ts";
import { announceChat, countChatsInWorktree, readChat, readChatRow, updateChat } from "../store/chats.ts";
import { readMembers } from "../store/cluster/nodes.ts";
import { deleteWorktreeIfUnused } from "../store/worktrees.ts";
import { type ChatContext, readChatContext } from "../workspace/chat-context.ts";
import { type ProjectDeps, requireIdle } from "./deps.ts";
import { describeRemoval, planRemoval, type Removal, removeWorktree } from "./remove-worktree.ts";
import { stopSetup } from "./worktree/setup.ts";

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
    if ((await countChatsInWorktree(store.db, worktree)) === 1) await stopSetup(deps, worktree);
    const planned = await planLeaving(deps, worktree);
    // A refusal comes before any command is ended. A command may save files as it ends, so the plan is then made anew.
    if (planned && adjust(planned)) await deps.supervisor.endIn(worktree);
    const keptFolders = planned ? await removeWorktree(adjust(await planRemoval(deps, worktree))) : [worktree];
    return { ...(await setNoWorktree(deps, chatId, worktree)), keptFolders };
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

function setNoWorktree(deps: ProjectDeps, chatId: string, worktree: string): Promise<Chat> {
  return deps.store.write(
    async (transaction) => {
      await updateChat(transaction.db, chatId, { worktree: null });
      await deleteWorktreeIfUnused(transaction.db, worktree);
      return announceChat(transaction, chatId);
    },
    { chatId },
  );
}
