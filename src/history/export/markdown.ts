import { oneLine } from "../../base/text.ts";
import { type FileBlock, filesOf } from "../../chat/message.ts";
import { isImage } from "../../continuity/targets.ts";
import { fenced } from "../../text/fenced.ts";
import type { Readable } from "./readable.ts";
import { type Part, passagesOf, timeOf } from "./reading-order.ts";

/** Prompts and replies stand as they were written. Images are data URLs, defined at the end so that the text stays legible. */
export async function* exportMarkdown({ title, messages, dataUrlOf }: Readable): AsyncGenerator<string> {
  yield `# ${literal(title)}\n`;
  for (const passage of passagesOf(messages)) {
    yield `\n## ${literal(passage.speaker)}, ${timeOf(passage)}\n`;
    for (const part of passage.parts) yield `\n${markdownOf(part)}\n`;
  }
  const files = new Map(messages.flatMap(({ blocks }) => filesOf(blocks)).map((file) => [labelOf(file), file]));
  for (const [label, file] of files) yield `\n[${label}]: ${await dataUrlOf(file)}\n`;
}

function markdownOf(part: Part): string {
  switch (part.type) {
    case "text":
      return closeFence(part.text);
    case "thinking":
      return quoted(`**Thinking**\n\n${part.text}`);
    case "file":
      return `${isImage(part) ? "!" : ""}[${literal(part.name ?? part.mediaType)}][${labelOf(part)}]`;
    case "tool": {
      const { call, subagent, result } = part;
      const paragraphs = call
        ? [`**Tool: ${literal(call.name)}**`, fenced(JSON.stringify(call.input ?? {}, null, 2), "json")]
        : [];
      if (subagent.length > 0) paragraphs.push(quoted(["**Subagent**", ...subagent.map(markdownOf)].join("\n\n")));
      if (result) paragraphs.push(result.isError ? "**Error**" : "**Result**");
      for (const block of result?.content ?? [])
        paragraphs.push(block.type === "text" ? fenced(block.text, "text") : markdownOf(block));
      return paragraphs.join("\n\n");
    }
  }
}

function labelOf({ hash }: FileBlock): string {
  return `file-${hash.slice(0, 12)}`;
}

function literal(text: string): string {
  return oneLine(text).replace(/[\\`*_[\]<>&#~|]/g, "\\$&");
}

function quoted(text: string): string {
  return `> ${text.replace(/\r\n?|\n/g, "\n> ")}`;
}

/** A reply that was cut off inside a code block would take the rest of the chat into it. */
function closeFence(text: string): string {
  let open = "";
  for (const [, fence = "", rest = ""] of text.matchAll(/^ {0,3}(`{3,}|~{3,})(.*)$/gm)) {
    if (!open) open = fence.startsWith("`") && rest.includes("`") ? "" : fence;
    else if (fence.startsWith(open) && !rest.trim()) open = "";
  }
  return open ? `${text}\n${open}` : text;
}
