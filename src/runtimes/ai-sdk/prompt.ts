import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  LanguageModelV3TextPart,
  LanguageModelV3ToolResultOutput,
} from "@ai-sdk/provider";
import type { Entry } from "../../chat/entry.ts";
import type { FileBlock, TextBlock, ToolResultBlock } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import { framed } from "../../continuity/context.ts";
import { proseOfBlock } from "../../continuity/prose.ts";
import { repair } from "../../continuity/repair.ts";
import { isImage, isText, targetOf } from "../../continuity/targets.ts";
import { textOf } from "../tools/text-file.ts";
import { throttle } from "../transcript.ts";
import { ownReply } from "./compatible/cache-marks.ts";
import type { Provider } from "./provider.ts";
import { assistantParts, ownReplies } from "./replay.ts";
import type { RequestFiles } from "./request-files.ts";
import { contextFor } from "./system-prompt.ts";

interface Sources {
  provider: Provider;
  model: Model;
  system: string;
  files: RequestFiles;
  readFile(hash: string): Promise<Uint8Array>;
}

type ContentPart = LanguageModelV3TextPart | (LanguageModelV3FilePart & { data: string });

/** Writes a branch as the messages of one request. The same branch always gives the same bytes. */
export async function promptOf(branch: readonly Entry[], sources: Sources): Promise<LanguageModelV3Prompt> {
  const { provider, model, system } = sources;
  const target = targetOf(provider, model.vision);
  const replies = ownReplies(branch, provider, model);
  const toolNames = new Map<string, string>();
  const messages: LanguageModelV3Message[] = [];

  for (const message of repair(contextFor(branch, provider.name, model.id).map(framed), target)) {
    await throttle.pass();
    if (message.role === "assistant") {
      for (const block of message.blocks) if (block.type === "tool_call") toolNames.set(block.id, block.name);
      const parts = assistantParts(message.blocks, replies.get(message.entry.id), target);
      // A filler message after this reply's results has the same entry id, and must not replay the reply.
      const isOwn = replies.delete(message.entry.id);
      messages.push({ role: "assistant", content: joinTexts(parts), ...(isOwn && { providerOptions: ownReply }) });
    } else if (message.role === "tool") {
      const results = message.blocks.map(async (result) => ({
        type: "tool-result" as const,
        toolCallId: result.callId,
        toolName: toolNames.get(result.callId) ?? "",
        output: await outputOf(result, sources),
      }));
      messages.push({ role: "tool", content: await Promise.all(results) });
    } else {
      const folded: TextBlock[] =
        messages.length === 0 && system && !target.takesSystemMessage ? [{ type: "text", text: system }] : [];
      messages.push({ role: "user", content: await contentOf([...folded, ...message.blocks], sources) });
    }
  }
  return target.takesSystemMessage && system ? [{ role: "system", content: system }, ...messages] : messages;
}

async function outputOf(result: ToolResultBlock, sources: Sources): Promise<LanguageModelV3ToolResultOutput> {
  const parts = await contentOf(result.content, sources);
  const [first] = parts;
  if (parts.length === 1 && first?.type === "text")
    return { type: result.isError ? "error-text" : "text", value: first.text };
  const value = parts.map((part) => {
    if (part.type === "text") return part;
    const { data, mediaType, filename } = part;
    return filename
      ? { type: "file-data" as const, data, mediaType, filename }
      : { type: "image-data" as const, data, mediaType };
  });
  return { type: "content", value };
}

async function contentOf(blocks: (TextBlock | FileBlock)[], sources: Sources): Promise<ContentPart[]> {
  return joinTexts(
    await Promise.all(blocks.map((block) => (block.type === "text" ? block : filePart(block, sources)))),
  );
}

async function filePart(file: FileBlock, sources: Sources): Promise<ContentPart> {
  // One lost attachment must not make the whole chat unusable.
  const bytes = await sources.readFile(file.hash).then(
    (read) => Buffer.from(read),
    () => undefined,
  );
  if (bytes && !isText(file)) {
    const filename = isImage(file) ? undefined : file.name || "document.pdf";
    return { type: "file", mediaType: file.mediaType, data: sources.files.add(bytes), filename };
  }
  const text = bytes && textOf(bytes);
  const inlined = `<file name=${JSON.stringify(file.name ?? "attachment")}>\n${text}\n</file>`;
  return { type: "text", text: (text === undefined ? proseOfBlock(file) : inlined).toWellFormed() };
}

/** Some servers take a message's text only as one string, and the SDK would join it with nothing between. */
function joinTexts<Part extends { type: string; text?: string; providerOptions?: unknown }>(parts: Part[]): Part[] {
  const isPlain = (part: Part): boolean => part.type === "text" && !part.providerOptions;
  const joined: Part[] = [];
  for (const part of parts) {
    const last = joined.at(-1);
    if (last && isPlain(last) && isPlain(part)) last.text = `${last.text}\n\n${part.text}`;
    else joined.push({ ...part });
  }
  return joined;
}
