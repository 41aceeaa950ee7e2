import { z } from "zod";
import type { ChatMessage } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import type { Block } from "../../chat/message.ts";
import { SearchHit, SearchQuery } from "../../chat/search.ts";
import { defineTool, pageOf, paging } from "./tool.ts";

const MessageView = z.object({
  id: z.string(),
  turnId: z.string(),
  role: z.string(),
  createdAt: z.string(),
  text: z.string(),
  nextOffset: z.number().nullable().describe("Set where the text is cut short: read_message goes on from here."),
});

export const offset = z.int().min(0).default(0).describe("Where to go on in a text that was cut short.");

/** Cuts between code points. */
export function partOf(whole: string, from: number, chars: number): { text: string; nextOffset: number | null } {
  if (from + chars >= whole.length) return { text: whole.slice(from), nextOffset: null };
  const text = whole.slice(from, from + chars).replace(/[\ud800-\udbff]$/, "");
  return { text, nextOffset: from + text.length };
}

function wordsOf(block: Block): string[] {
  if (block.type === "text") return [block.text];
  if (block.type === "file") return [`[file ${block.name ?? block.mediaType}]`];
  if (block.type === "tool_call") return [`[call ${block.name}] ${JSON.stringify(block.input)}`];
  return block.type === "tool_result"
    ? [block.isError ? "[error]" : "[result]", ...block.content.flatMap(wordsOf)]
    : [];
}

function viewOf(message: ChatMessage, from: number, chars: number): z.infer<typeof MessageView> {
  return { ...message, ...partOf(message.blocks.flatMap(wordsOf).join("\n"), from, chars) };
}

export const readChat = defineTool({
  name: "read_chat",
  description: "Reads a chat in pages, backwards from its newest message. Within a page the oldest comes first.",
  effect: "reads",
  input: z.strictObject({ chatId: z.string(), ...paging }),
  output: pageOf(MessageView),
  async run({ app, access }, { chatId, ...page }) {
    await access.requireChat(chatId);
    await access.requireCursor(chatId, page.cursor);
    const { items, next } = await app.chats.messages(chatId, page);
    return {
      items: items.map((message) => viewOf(message, 0, limits.toolMessageChars)).filter(({ text }) => text),
      next,
    };
  },
});

export const readMessage = defineTool({
  name: "read_message",
  description: "Reads one message at length, such as a search hit, or one that read_chat cut short.",
  effect: "reads",
  input: z.strictObject({ chatId: z.string(), messageId: z.string(), offset }),
  output: MessageView,
  async run({ app, access }, { chatId, messageId, offset }) {
    await access.requireChat(chatId);
    return viewOf((await app.locateMessage(chatId, messageId)).message, offset, limits.toolLongMessageChars);
  },
});

export const search = defineTool({
  name: "search",
  description:
    "Searches the prompts, replies, tool calls, tool output and titles of chats, or with `file` alone lists the chats " +
    "that changed a file. A hit's entryId is its message's id.",
  effect: "reads",
  input: z.strictObject({
    query: SearchQuery.shape.q,
    ...SearchQuery.pick({ file: true, program: true, author: true }).shape,
    projectId: z.string().optional(),
    since: z.string().optional().describe("A date such as 2026-03-31, or a time in ISO 8601."),
    ...paging,
  }),
  output: pageOf(SearchHit.omit({ highlights: true })),
  run({ app, access }, { query, ...filter }) {
    if (filter.projectId !== undefined) access.requireProject(filter.projectId);
    return app.search({ q: query, ...filter, projectIds: access.projectIds });
  },
});
