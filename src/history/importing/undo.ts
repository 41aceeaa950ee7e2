import { eraseChats } from "../../projects/erase-chats.ts";
import { updateChat } from "../../store/chats.ts";
import { noteKeptProject, readChatsOfImport, readProjectsOfImport } from "../../store/history/imported.ts";
import { noteKeptChat, updateImport } from "../../store/history/imports.ts";
import { deleteProjectIfEmpty } from "../../store/projects.ts";
import { now } from "../../store/schema/tables.ts";
import type { HistoryDeps } from "../deps.ts";
import { describeChatChanges, describeProjectChanges } from "./changed-since.ts";

/** After a crash in the middle, the chats wait in the trash and a second undo finishes the work. */
export async function undoImport(deps: HistoryDeps, importId: string): Promise<void> {
  // Once in the trash a chat takes no turn, so none can slip in between this check and the erasing.
  const trashed = await deps.store.write(
    async ({ db }) => {
      const ids: string[] = [];
      for (const id of await readChatsOfImport(db, importId)) {
        const changes = await describeChatChanges(db, id);
        if (changes) await noteKeptChat(db, importId, id, changes);
        else ids.push(id);
      }
      for (const id of ids) await updateChat(db, id, { trashedAt: now() });
      return ids;
    },
    { installation: true },
  );
  await eraseChats(deps, trashed);
  await deps.store.write(
    async (transaction) => {
      const { db } = transaction;
      for (const imported of await readProjectsOfImport(db, importId)) {
        const changes = await describeProjectChanges(db, imported);
        if (!changes && (await deleteProjectIfEmpty(transaction, imported.projectId))) continue;
        await noteKeptProject(db, imported.projectId, changes ?? "It still holds chats.");
      }
      await updateImport(db, importId, { status: "undone" });
    },
    { installation: true },
  );
}
