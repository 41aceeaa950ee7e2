import { readBindings, saveBinding } from "./bindings.ts";
import { readChatWithServers, saveChatServers } from "./chat-servers.ts";
import { type ChatRow, defaultChatRow, insertChat } from "./chats.ts";
import type { Database } from "./schema/tables.ts";

/** Makes a chat that shares the parent's entries up to `headId`, and returns its id. Nothing is copied. */
export async function insertFork(
  db: Database,
  parent: ChatRow,
  own: Pick<ChatRow, "title" | "headId"> & Partial<ChatRow>,
): Promise<string> {
  const { projectId, model, thinking, permissions, continuity, account, worktree } = parent;
  const fork = {
    ...defaultChatRow(projectId, model),
    thinking,
    permissions,
    continuity,
    account,
    worktree,
    forkedFrom: parent.id,
    cause: "tainted_fork",
    ...own,
  };
  await insertChat(db, fork);
  // Other tools would miss the cache of the shared history.
  await saveChatServers(db, fork.id, (await readChatWithServers(db, parent.id)).servers);
  await inheritBindings(db, parent.id, fork.id);
  return fork.id;
}

/** The provider's cache of the shared history is with the parent's account. */
export async function inheritBindings(db: Database, parentId: string, forkId: string): Promise<void> {
  for (const [runtime, { account }] of await readBindings(db, parentId)) {
    const causes = { branchCause: "tainted_fork", awayCause: null, closeCause: null } as const;
    await saveBinding(db, forkId, runtime, { session: null, account, ...causes });
  }
}
