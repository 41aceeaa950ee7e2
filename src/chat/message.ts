import { z } from "zod";

const TextBlock = z.object({ type: z.literal("text"), text: z.string() });
export type TextBlock = z.infer<typeof TextBlock>;

/** An image or a document. Its bytes are stored once, under their SHA-256. */
export const FileBlock = z.object({
  type: z.literal("file"),
  hash: z.string(),
  mediaType: z.string(),
  name: z.string().optional(),
  withheld: z
    .boolean()
    .optional()
    .meta({ description: "Too large or too many for a model, which gets a note instead." }),
  mentioned: z.boolean().optional().meta({ description: "Read when the turn began, because an `@path` named it." }),
});
export type FileBlock = z.infer<typeof FileBlock>;

/** This text is for people to read. Only the native record holds a signature that a provider would accept. */
const ThinkingBlock = z.object({ type: z.literal("thinking"), text: z.string() });

const ToolCallBlock = z.object({ type: z.literal("tool_call"), id: z.string(), name: z.string(), input: z.unknown() });
export type ToolCallBlock = z.infer<typeof ToolCallBlock>;

const ToolResultBlock = z.object({
  type: z.literal("tool_result"),
  callId: z.string(),
  content: z.array(z.discriminatedUnion("type", [TextBlock, FileBlock])),
  isError: z.boolean(),
});
export type ToolResultBlock = z.infer<typeof ToolResultBlock>;

const Block = z
  .discriminatedUnion("type", [TextBlock, FileBlock, ThinkingBlock, ToolCallBlock, ToolResultBlock])
  .meta({ id: "Block" });
export type Block = z.infer<typeof Block>;

export const Message = z
  .object({
    role: z.enum(["user", "assistant", "tool", "context", "summary", "clear", "notice"]).meta({
      description:
        "`context` is said to the model by the system, such as changed instructions. A `summary` stands in for what " +
        "came before it, and `clear` hides all of that from the model. A `notice` is shown and never sent.",
    }),
    blocks: z.array(Block),
    model: z.string().optional().meta({ description: "The model that wrote it." }),
    keepFrom: z.string().optional().meta({ description: "On a summary: the first entry that it does not cover." }),
    onlyFor: z.string().optional().meta({ description: "On a summary: the model whose window made it necessary." }),
    keyLabels: z
      .array(z.string())
      .optional()
      .meta({ description: "The words after which `[key]` stands for one of the server's keys in this message." }),
  })
  .meta({ id: "Message" });
export type Message = z.infer<typeof Message>;

export function textMessage(role: Message["role"], text: string): Message {
  return { role, blocks: [{ type: "text", text }] };
}

export function textOf(blocks: readonly Block[]): string {
  const texts = blocks.filter((block) => block.type === "text");
  return texts.map(({ text }) => text).join("\n\n");
}

export function filesOf(blocks: readonly Block[]): FileBlock[] {
  return blocks.flatMap((block) => {
    if (block.type === "tool_result") return filesOf(block.content);
    return block.type === "file" ? [block] : [];
  });
}
