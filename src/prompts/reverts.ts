import type { FileBlock } from "../chat/message.ts";
import type { ChatRow } from "../store/chats.ts";
import { readRestores } from "../store/checkpoints.ts";
import { readEntry } from "../store/entries.ts";
import type { Store } from "../store/store.ts";
import { readTurnRow } from "../store/turns.ts";
import { storeAttachment } from "../workspace/attachments.ts";

/** Lists the reverts since the chat's last turn. It is a file, because a running agent is sent nothing but the prompt. */
export async function noteOfReverts(store: Store, { id, headId }: ChatRow): Promise<FileBlock | null> {
  const reverts = await readRestores(store.db, id, "revert");
  if (reverts.length === 0 || headId === null) return null;
  const { startedAt } = await readTurnRow(store.db, (await readEntry(store.db, headId)).turnId);
  const notes = reverts.filter(({ createdAt }) => createdAt > (startedAt ?? "")).map(({ note }) => `- ${note}`);
  if (notes.length === 0) return null;
  const lines = [
    "Since your last turn, the user has done this in Review, in this order:",
    ...notes.reverse(),
    "Read these files again before you rely on them. Do not bring back what was reverted unless you are asked to.",
  ];
  return storeAttachment(store, Buffer.from(lines.join("\n")), "reverts.txt");
}
