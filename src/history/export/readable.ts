import { type ChatMessage, chatMessagesOf } from "../../chat/entry.ts";
import type { FileBlock } from "../../chat/message.ts";
import { readMessagesUpTo } from "../../store/branch-reader.ts";
import type { ChatRow } from "../../store/chats.ts";
import { readFile } from "../../store/files.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Keys } from "../../text/keys.ts";

/** A chat's current branch, for the exports that people read. */
export interface Readable {
  title: string;
  messages: ChatMessage[];
  dataUrlOf(file: FileBlock): Promise<string>;
}

/** A browser runs no script in a file of these types. Any other is offered as plain bytes. */
const harmless = /^(image\/(png|jpeg|gif|webp)|application\/pdf|text\/plain)$/;

export async function readableOf(db: Database, { title, headId }: ChatRow, keys: Keys): Promise<Readable> {
  const entries = headId === null ? [] : await readMessagesUpTo(db, headId, Number.MAX_SAFE_INTEGER);
  return {
    title: title ?? "Untitled",
    messages: keys.redactAll(chatMessagesOf(entries).reverse()),
    async dataUrlOf({ hash, mediaType }) {
      const base64 = Buffer.from(keys.redactBytes(await readFile(db, hash))).toString("base64");
      return `data:${harmless.test(mediaType) ? mediaType : "application/octet-stream"};base64,${base64}`;
    },
  };
}
