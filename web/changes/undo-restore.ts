import type { Restored } from "../../src/chat/changes.ts";
import { nameSome, plural } from "../../src/wording/amounts.ts";
import { cache } from "../api/cache.ts";
import { api, unwrap } from "../api/client.ts";
import { returnToDraft } from "../composer/draft.ts";
import { showError, showToast } from "../ui/toasts.tsx";

/** The toast may be missed, so the chat's Review also shows the copies and the undo. */
export function announceRestore(chatId: string, { id, files, backup, cancelled }: Restored): void {
  returnToDraft(chatId, { cancelled });
  void cache.invalidateQueries({ queryKey: ["restores", chatId] });
  if (id === null) return;
  const copies = backup ? ` What was replaced or removed is kept in ${backup}` : "";
  showToast({
    text: `Restored ${plural(files, "file")}.${copies}`,
    undo: () => undoRestore(chatId, id).catch(showError),
  });
}

export async function undoRestore(id: string, restore: string): Promise<void> {
  const { skipped, cancelled } = await unwrap(api.chats[":id"].rewind.undo.$post({ param: { id }, json: { restore } }));
  returnToDraft(id, { cancelled });
  void cache.invalidateQueries({ queryKey: ["restores", id] });
  if (skipped.length === 0) return showToast({ text: "The restore is undone." });
  const remedy = "They have changed since, and were left as they are. The chat’s Review says where the copies are.";
  showToast({ text: `The restore is undone, but for ${nameSome(skipped)}.`, remedy });
}
