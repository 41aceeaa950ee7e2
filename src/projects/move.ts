import { type Chat, Move } from "../chat/chat.ts";
import { parse } from "../chat/problem.ts";
import { announceChat, readChat, readLivingChat, updateChat } from "../store/chats.ts";
import { readProject } from "../store/projects.ts";
import { withdrawTrustRequest } from "../workspace/trust.ts";
import type { ProjectDeps } from "./deps.ts";
import { leaveWorktree } from "./worktrees.ts";

/**
 * Only the chat's row changes. A running turn ends where it began, and the next one finds that its folder differs from
 * the binding's and rebuilds there.
 */
export async function moveChat(deps: ProjectDeps, chatId: string, input: Move): Promise<Chat> {
  const { projectId } = parse(Move, input);
  const { store, control } = deps;
  await readProject(store.db, projectId);
  if ((await readLivingChat(store.db, chatId)).projectId === projectId) return readChat(store.db, chatId);
  const { keptFolders } = await leaveWorktree(deps, chatId);
  const chat = await store.write(
    async (transaction) => {
      await readLivingChat(transaction.db, chatId);
      await readProject(transaction.db, projectId);
      await updateChat(transaction.db, chatId, { projectId });
      await withdrawTrustRequest(transaction, chatId);
      return announceChat(transaction, chatId);
    },
    { chatId },
  );
  // The new project's permissions hold at once, and its drive mode may close the agent.
  await control.applySettings({ chatId });
  return { ...chat, keptFolders };
}
