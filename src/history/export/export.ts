import { shorten } from "../../base/text.ts";
import { ExportFormat } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { parse } from "../../chat/problem.ts";
import { type ChatRow, readChatRow } from "../../store/chats.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Keys } from "../../text/keys.ts";
import type { HistoryDeps } from "../deps.ts";
import { exportJson } from "./json.ts";
import { exportMarkdown } from "./markdown.ts";
import { readableOf } from "./readable.ts";

export interface Export {
  /** The name is safe on any file system. */
  fileName: string;
  mediaType: string;
  content: AsyncGenerator<string>;
}

const kinds: Record<ExportFormat, { extension: string; mediaType: string }> = {
  markdown: { extension: "md", mediaType: "text/markdown" },
  html: { extension: "html", mediaType: "text/html" },
  json: { extension: "json", mediaType: "application/json" },
};

export async function exportChat(
  { store: { db }, keys }: HistoryDeps,
  chatId: string,
  format: ExportFormat,
  throttle: () => Promise<void>,
): Promise<Export> {
  const { extension, mediaType } = kinds[parse(ExportFormat, format)];
  const chat = keys.redactAll(await readChatRow(db, chatId));
  const words = shorten(chat.title ?? "", limits.derivedTitleChars).match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["chat"];
  const content = gathered(await piecesOf(db, chat, format, keys), throttle);
  return { fileName: `${words.join("-").toLowerCase()}.${extension}`, mediaType, content };
}

async function piecesOf(
  db: Database,
  chat: ChatRow,
  format: ExportFormat,
  keys: Keys,
): Promise<AsyncGenerator<string>> {
  if (format === "json") return exportJson(db, chat, keys);
  const write = format === "html" ? (await import("./html.ts")).exportHtml : exportMarkdown;
  return write(await readableOf(db, chat, keys));
}

async function* gathered(pieces: AsyncIterable<string>, throttle: () => Promise<void>): AsyncGenerator<string> {
  let text = "";
  for await (const piece of pieces) {
    text += piece;
    await throttle();
    if (text.length < limits.readBytes) continue;
    yield text;
    text = "";
  }
  yield text;
}
