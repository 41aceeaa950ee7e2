import type { Block, Message, RecordedRequest } from "./types.ts";

export function summarize(messages: Message[]): Pick<RecordedRequest, "text" | "prompt" | "toolResults"> {
  return {
    text: messages.flatMap((message) => message.blocks.flatMap(visibleText)).join("\n"),
    prompt: promptsIn(messages).at(-1) ?? "",
    toolResults: pendingResults(messages),
  };
}

export function promptsIn(messages: Message[]): string[] {
  return userBlocks(messages).flatMap((block) => (block.type === "text" && isPrompt(block) ? block.text.trim() : []));
}

export function textOf(blocks: Block[]): string {
  return blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");
}

/** Regroups a format that puts the system prompt among the messages and gives each tool result a message of its own. */
export function regroup(flat: Message[]): Pick<RecordedRequest, "system" | "messages"> {
  const system: Block[] = [];
  const messages: Message[] = [];
  for (const { role, blocks } of flat) {
    const last = messages.at(-1);
    const continuesResults = last?.blocks.at(-1)?.type === "tool_result" && blocks[0]?.type === "tool_result";
    if (!last && role === "system") system.push(...blocks);
    else if (last?.role === role && (role === "assistant" || continuesResults)) last.blocks.push(...blocks);
    else messages.push({ role, blocks: [...blocks] });
  }
  return { system: textOf(system), messages };
}

export function firstCodePoints(text: string, count: number): string {
  return [...text.slice(0, count * 2)].slice(0, count).join("");
}

function pendingResults(messages: Message[]): RecordedRequest["toolResults"] {
  const blocks = userBlocks(messages.slice(messages.findLastIndex((message) => message.role === "assistant") + 1));
  return blocks
    .slice(blocks.findLastIndex(isPrompt) + 1)
    .flatMap((block) =>
      block.type === "tool_result" ? { id: block.id, text: block.text, isError: block.isError } : [],
    );
}

function userBlocks(messages: Message[]): Block[] {
  return messages.flatMap((message) => (message.role === "user" ? message.blocks : []));
}

function isPrompt(block: Block): boolean {
  if (block.type !== "text") return false;
  const text = block.text.trim();
  return !(text.startsWith("<system-reminder>") && text.endsWith("</system-reminder>"));
}

function visibleText(block: Block): string[] {
  if (block.type === "tool_call") return [JSON.stringify(block.input) ?? ""];
  return block.type === "text" || block.type === "tool_result" ? [block.text] : [];
}
