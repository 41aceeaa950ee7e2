import { z } from "zod";
import { ChatMessage } from "./entry.ts";
import { limits } from "./limits.ts";

const Moment = z.union(
  [z.iso.date(), z.iso.datetime({ offset: true })],
  "Give a date such as 2026-03-31, or a time in ISO 8601",
);

export const SearchWords = z
  .string("Give the words to search for")
  .max(limits.queryChars, `A search holds at most ${limits.queryChars} characters`)
  .meta({ description: "Words that must all occur. Those in double quotes must stand together." });

export const SearchQuery = z.object({
  q: SearchWords.optional(),
  file: z.string().max(limits.queryChars).optional().meta({
    description: "Only chats that changed the file with this path or name. With no words, each such chat is one hit.",
  }),
  program: z
    .string()
    .optional()
    .meta({ description: "The program that the chat came from, such as `throughline`, `claude-code` or `codex`." }),
  author: z
    .enum(["user", "assistant", "tool"])
    .optional()
    .meta({ description: "Who wrote the message. A prompt from one agent to another is the assistant's." }),
  projectId: z.string().optional(),
  model: z.string().optional().meta({ description: "A model's id, with its provider or without." }),
  since: Moment.optional().meta({ description: "A time, or a day in UTC from its start." }),
  until: Moment.optional().meta({ description: "A time, or a day in UTC to its end." }),
});
export type SearchQuery = z.infer<typeof SearchQuery>;

export const SearchHit = z
  .object({
    kind: z.enum(["title", "prompt", "reply", "tool_call", "tool_result", "file_change"]),
    chatId: z.string(),
    chatTitle: z.string().nullable(),
    projectId: z.string(),
    entryId: z.string().nullable().meta({ description: "The message's id. Null for a title." }),
    model: z.string(),
    program: z.string().meta({ description: "The id of the program that the chat came from." }),
    createdAt: z.string(),
    snippet: z.string().meta({ description: "Plain text. For a changed file, its path at that time." }),
    uncertain: z.boolean().optional().meta({ description: "The chat may not have made this change to the file." }),
    highlights: z
      .array(z.object({ start: z.number(), end: z.number() }))
      .meta({ description: "Where the words stand in the snippet, in UTF-16 units." }),
  })
  .meta({ id: "SearchHit" });
export type SearchHit = z.infer<typeof SearchHit>;

export const SearchProgram = z.object({ id: z.string(), name: z.string() }).meta({ id: "SearchProgram" });
export type SearchProgram = z.infer<typeof SearchProgram>;

export const MessagePlace = z.object({
  message: ChatMessage,
  otherBranch: z
    .string()
    .nullable()
    .meta({ description: "The head of a branch that holds it, if the current one does not." }),
  cursor: z
    .string()
    .nullable()
    .meta({ description: "Pages the current branch back from a turn's end a little after it. Null: from the newest." }),
});
export type MessagePlace = z.infer<typeof MessagePlace>;

export const ChatMatches = z
  .object({
    items: z.array(
      z.object({
        entryId: z.string(),
        block: z.number().meta({ description: "The index among the message's blocks." }),
        count: z.number().meta({ description: "How often the text occurs in that block." }),
      }),
    ),
    hasMore: z.boolean().meta({ description: "There were so many that older messages were not searched." }),
  })
  .meta({ id: "ChatMatches" });
export type ChatMatches = z.infer<typeof ChatMatches>;

export const OutlineItem = z
  .object({
    entryId: z.string(),
    turnId: z.string(),
    text: z.string().meta({ description: "The prompt's start, on one line." }),
    createdAt: z.string(),
  })
  .meta({ id: "OutlineItem" });
export type OutlineItem = z.infer<typeof OutlineItem>;
