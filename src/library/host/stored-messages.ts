import { randomUUID } from "node:crypto";
import { limits } from "../../chat/limits.ts";
import type { Block, FileBlock, Message, TextBlock } from "../../chat/message.ts";
import { Problem } from "../../chat/problem.ts";
import type { Prompt } from "../../chat/turn.ts";
import { storeAttachment } from "../../workspace/attachments.ts";
import type { LibraryDeps } from "../deps.ts";
import type { Content, Item, List } from "./list.ts";

/** An agent takes up a transcript only on a prompt. The host never sees this one. */
const goOn = "Go on from the results of your tool calls.";

/** Returns a host's message as the log holds it, with its files stored. */
export async function storeMessage(deps: LibraryDeps, { role, blocks }: Item): Promise<Message> {
  const stored: Block[] = [];
  for (const block of blocks) {
    if (block.type === "file") stored.push(await storeOrDescribe(deps, block));
    else if (block.type === "text" && role === "user") stored.push({ ...block, text: asText(block.text) });
    else if (block.type !== "tool_result") stored.push(block);
    else {
      const content = block.content.map((part) => (part.type === "file" ? storeOrDescribe(deps, part) : part));
      stored.push({ ...block, content: await Promise.all(content) });
    }
  }
  return { role, blocks: stored };
}

/** What another provider could read, or a tool returned, must not make the whole conversation unusable. */
function storeOrDescribe(
  deps: LibraryDeps,
  file: Extract<Content[number], { type: "file" }>,
): Promise<FileBlock | TextBlock> {
  return storeAttachment(deps.store, file.data, file.name).catch((error): TextBlock => {
    if (!(error instanceof Problem && (error.kind === "invalid" || error.kind === "too_large"))) throw error;
    return { type: "text", text: `[The file ${file.name ?? "here"} is not shown. ${error.detail}]` };
  });
}

/**
 * Stores the user messages at a list's end as one prompt. Unlike in the history, a file that no model reads is refused.
 */
export async function storeAsPrompt(deps: LibraryDeps, asked: List): Promise<Prompt> {
  const blocks = asked.flatMap((item) => item.blocks);
  const attached = blocks.filter((block) => block.type === "file");
  if (attached.length > limits.filesPerPrompt) {
    throw new Problem("invalid", `A prompt takes at most ${limits.filesPerPrompt} files.`, "Send them in parts.");
  }
  const files = await Promise.all(attached.map(({ data, name }) => storeAttachment(deps.store, data, name)));
  const texts = blocks.flatMap((block) => (block.type === "text" && /\S/.test(block.text) ? block.text : []));
  const text = texts.join("\n\n") || (files.length > 0 ? "(See the attachment.)" : goOn);
  return { id: randomUUID(), text: asText(text), files };
}

/** A host's user never gives the agent a command, and a space keeps a slash from being read as one. */
function asText(text: string): string {
  return /^(\/(clear|compact|model)\b|<command-name>)/.test(text) ? ` ${text}` : text;
}
