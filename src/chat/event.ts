import { z } from "zod";
import { Approval } from "./approval.ts";
import { Chat } from "./chat.ts";
import { ChatMessage } from "./entry.ts";
import { Project } from "./project.ts";
import { Turn } from "./turn.ts";

/** Text that is still streaming. A message takes its place when it is whole. */
const Draft = z.object({ id: z.string(), kind: z.enum(["text", "thinking"]), text: z.string() });
export type Draft = z.infer<typeof Draft>;

export const Task = z.object({ id: z.string(), kind: z.enum(["agent", "command"]), description: z.string() });
export type Task = z.infer<typeof Task>;

/** These events are stored with the chat's next sequence number, and published only once committed. */
const StoredEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("chat"), chat: Chat }),
  z.object({ type: z.literal("turn"), turn: Turn }),
  z.object({ type: z.literal("message"), message: ChatMessage, replacesDrafts: z.array(z.string()) }),
  z
    .object({ type: z.literal("discarded"), turnId: z.string(), draftIds: z.array(z.string()) })
    .meta({ description: "The reply that these drafts began broke off, and is asked for again." }),
  z.object({ type: z.literal("approval"), approval: Approval }),
  z.object({ type: z.literal("rewound") }).meta({ description: "The head moved: fetch the messages again." }),
]);
export type StoredEvent = z.infer<typeof StoredEvent>;

/**
 * These events are published at once, with no sequence number. A client that joins is sent the present state of both.
 */
const LiveEvent = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("delta"),
    turnId: z.string(),
    draftId: z.string(),
    kind: Draft.shape.kind,
    offset: z.number().meta({ description: "Where `text` goes in the draft, in UTF-16 units." }),
    text: z.string(),
  }),
  z.object({ type: z.literal("erased") }).meta({ description: "The chat no longer exists." }),
  z.object({
    type: z.literal("background"),
    tasks: z.array(Task),
    busy: z.boolean().meta({ description: "A subagent is at work, and its result may start another turn." }),
  }),
]);
export type LiveEvent = z.infer<typeof LiveEvent>;
export type Background = Extract<LiveEvent, { type: "background" }>;

export const ChatEvent = z.union([StoredEvent.and(z.object({ id: z.number() })), LiveEvent]).meta({ id: "ChatEvent" });
export type ChatEvent = z.infer<typeof ChatEvent>;

/** A change to what lists show. It has no sequence number: a client that reconnects fetches its lists again. */
export const ListEvent = z
  .discriminatedUnion("type", [
    z.object({ type: z.literal("chat"), chat: Chat }),
    z.object({ type: z.literal("project"), project: Project }),
    z.object({ type: z.literal("erased"), chatId: z.string() }),
    z.object({ type: z.literal("projectErased"), projectId: z.string() }),
  ])
  .meta({ id: "ListEvent" });
export type ListEvent = z.infer<typeof ListEvent>;

export function isShownInLists({ type }: ChatEvent): boolean {
  return type === "chat" || type === "turn" || type === "approval" || type === "erased";
}

export const noBackground: Background = { type: "background", tasks: [], busy: false };
