import type { Block, Message } from "../chat/message.ts";

const speakers: Partial<Record<Message["role"], string>> = {
  user: "User",
  assistant: "Assistant",
  tool: "Tool",
  context: "System",
  summary: "Summary of what came before",
};

export function proseOfBlock(block: Block): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "thinking":
      return "";
    case "file":
      return `[File ${block.name ?? block.hash.slice(0, 12)} (${block.mediaType}) is not shown here.]`;
    case "tool_call":
      return `[Called ${block.name} with ${JSON.stringify(block.input)}]`;
    case "tool_result":
      return `[Tool ${block.isError ? "error" : "result"}: ${block.content.map(proseOfBlock).join("\n")}]`;
  }
}

/** Writes a history as plain text, to be summarised or, as the last resort, pasted into a new session. */
export function proseOf(messages: readonly Message[]): string {
  const paragraphs = messages.flatMap(({ role, blocks }) => {
    const text = blocks.map(proseOfBlock).filter(Boolean).join("\n");
    return text ? [`${speakers[role]}: ${text}`] : [];
  });
  return paragraphs.join("\n\n").toWellFormed();
}
