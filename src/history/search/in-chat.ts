import { stripVTControlCharacters } from "node:util";
import { oneLine, shorten } from "../../base/text.ts";
import { type ChatMessage, chatMessagesOf } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { type Block, filesOf, textOf } from "../../chat/message.ts";
import type { ChatMatches, OutlineItem } from "../../chat/search.ts";
import { branchOfChat } from "../../store/branch-reader.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Keys } from "../../text/keys.ts";
import { phrasePattern } from "../../wording/phrase.ts";
import { withoutMarkup } from "../../wording/tool-calls.ts";

/** The index holds neither tool output nor parts of words, so this reads the branch itself, newest first. */
export async function findInChat(
  db: Database,
  keys: Keys,
  chatId: string,
  phrase: string,
  signal?: AbortSignal,
): Promise<ChatMatches> {
  const pattern = phrasePattern(phrase);
  const items: ChatMatches["items"] = [];
  for await (const { id, role, blocks } of messagesOf(db, chatId)) {
    if (signal?.aborted || items.length >= limits.foundBlocks) return { items: items.reverse(), hasMore: true };
    const found = blocks.flatMap((block, index) => {
      const written = shownTextOf(block);
      // A reader sees a reply without its marks of emphasis and code, and types what they see.
      const isMarkdown = role === "assistant" && "text" in block && !/[*`]/.test(phrase);
      // A count would otherwise give a key away, letter by letter.
      const text = keys.redact(isMarkdown ? written.replace(/[*`]/g, "") : written);
      const count = text.match(pattern)?.length ?? 0;
      return count > 0 ? { entryId: id, block: index, count } : [];
    });
    items.push(...found.reverse());
  }
  return { items: items.reverse(), hasMore: false };
}

function shownTextOf(block: Block): string {
  if (block.type === "file") return block.name ?? "";
  if (block.type === "tool_call") return textsIn(block.input).join("\0");
  return block.type === "tool_result" ? withoutMarkup(stripVTControlCharacters(textOf(block.content))) : block.text;
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** Gives the branch's prompts, oldest first. */
export async function outlineOf(db: Database, keys: Keys, chatId: string): Promise<OutlineItem[]> {
  const items: OutlineItem[] = [];
  for await (const { id, turnId, role, blocks, parentCallId, createdAt } of messagesOf(db, chatId)) {
    if (role !== "user" || parentCallId !== undefined) continue;
    const text = keys.redact(textOf(blocks)).trim() || (filesOf(blocks)[0]?.name ?? "");
    items.push({ entryId: id, turnId, text: oneLine(shorten(text, limits.snippetChars)), createdAt });
  }
  return items.reverse();
}

async function* messagesOf(db: Database, chatId: string): AsyncGenerator<ChatMessage> {
  const branch = await branchOfChat(db, chatId);
  for await (const page of branch.outlines()) {
    const shown = page.filter(({ messageBytes }) => messageBytes > 0);
    for await (const entry of branch.load(shown, () => false)) yield* chatMessagesOf([entry]);
  }
}
