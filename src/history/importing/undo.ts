import type { Core } from "../../engine/core.ts";
import { eraseChats } from "../../engine/erase.ts";
import { readChatRow, updateChat } from "../../store/chats.ts";
import { readChatsOfImport, readUntouchedProjects, wasContinued } from "../../store/history/imported.ts";
import { updateImport } from "../../store/history/imports.ts";
import { deleteProjectIfEmpty } from "../../store/projects.ts";
import { type Database, now } from "../../store/schema/tables.ts";
import { isInTerminal } from "../../store/terminals.ts";

/** After a crash in the middle, the chats wait in the trash and a second undo finishes the work. */
export async function undoImport(core: Core, importId: string): Promise<void> {
  // Once in the trash a chat takes no turn, so none can slip in between this check and the erasing.
  const trashed = await core.store.write(async ({ db }) => {
    const ids: string[] = [];
    for (const id of await readChatsOfImport(db, importId)) if (!(await isInUse(db, id))) ids.push(id);
    for (const id of ids) await updateChat(db, id, { trashedAt: now() });
    return ids;
  });
  await eraseChats(core, trashed);
  await core.store.write(async (transaction) => {
    for (const id of await readUntouchedProjects(transaction.db, importId)) await deleteProjectIfEmpty(transaction, id);
    await updateImport(transaction.db, importId, { status: "undone" });
  });
}

async function isInUse(db: Database, chatId: string): Promise<boolean> {
  const { worktree } = await readChatRow(db, chatId);
  return worktree !== null || (await wasContinued(db, chatId)) || isInTerminal(db, chatId);
}
