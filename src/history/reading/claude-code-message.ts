import { stripVTControlCharacters } from "node:util";
import { oneLine } from "../../base/text.ts";
import { type Block, type FileBlock, type Message, type TextBlock, textMessage, textOf } from "../../chat/message.ts";
import { callBlock, fileBlock, textBlocks } from "./blocks.ts";
import { type Fields, fieldsIn, stringIn } from "./fields.ts";
import type { SourceEntry } from "./transcript.ts";

type RecordContent = Pick<SourceEntry, "message" | "files" | "stops"> & {
  /** A slash command. It is a prompt unless the program's own output follows it. */
  isCommand?: boolean;
  isCommandOutput?: boolean;
  /** The warning that precedes the commands which the user runs by hand. */
  isCaveat?: boolean;
};

/** Reads what a record of Claude Code says. Most kinds are bookkeeping, and say nothing. */
export function readRecordContent(record: Fields): RecordContent {
  const { content, model } = fieldsIn(record.message);
  const files: Uint8Array[] = [];
  switch (record.type) {
    case "assistant": {
      const blocks = readBlocks(content, files);
      // It words API errors and fillers as replies of a model of this name.
      if (model === "<synthetic>") return record.isApiErrorMessage ? { ...notice(textOf(blocks)), stops: true } : {};
      return blocks.length > 0 ? { message: { role: "assistant", blocks, model: modelOf(record) }, files } : {};
    }
    case "user":
      return Object.assign(readUser(record, readBlocks(content, files)), { files });
    case "system":
      return (record.subtype === "local_command" && readCommand(stringIn(record.content) ?? "")) || {};
    case "attachment": {
      // This is what the user typed while the agent was at work.
      const { type, prompt } = fieldsIn(record.attachment);
      const blocks = type === "queued_command" ? readBlocks(prompt, files) : [];
      return blocks.length > 0 ? { message: { role: "context", blocks }, files } : {};
    }
    default:
      return {};
  }
}

export function modelOf(record: Fields): string {
  return `claude/${oneLine(stringIn(fieldsIn(record.message).model) ?? "unknown")}`;
}

function readUser(record: Fields, blocks: Block[]): RecordContent {
  if (blocks.length === 0) return {};
  const as = (role: Message["role"]): RecordContent => ({ message: { role, blocks } });
  if (record.isCompactSummary) return as("summary");
  if (blocks.some(({ type }) => type === "tool_result")) return as("tool");
  const text = textOf(blocks);
  if (record.isMeta && /^(<local-command-caveat>|Caveat: )/.test(text)) return { isCaveat: true };
  if (text.startsWith("[Request interrupted by user")) return { ...notice("Stopped by the user."), stops: true };
  const origin = fieldsIn(record.origin).kind ?? "human";
  const isFromProgram = record.isMeta || origin !== "human" || /^<(bash-|task-notification>)/.test(text);
  return readCommand(text) ?? as(isFromProgram ? "context" : "user");
}

function readCommand(text: string): RecordContent | null {
  if (text.startsWith("<local-command-std")) {
    const output = stripVTControlCharacters(text.replace(/<\/?local-command-std\w+>/g, ""));
    return { ...notice(output), isCommandOutput: true };
  }
  const name = text.startsWith("<command-") ? insideTag(text, "command-name") : "";
  if (!name) return null;
  const typed = `/${name.replace(/^\//, "")} ${insideTag(text, "command-args")}`.trim();
  return { message: textMessage(/^\/(clear|compact)(\s|$)/.test(typed) ? "notice" : "user", typed), isCommand: true };
}

function insideTag(text: string, tag: string): string {
  const start = text.indexOf(`<${tag}>`);
  const end = text.lastIndexOf(`</${tag}>`);
  return start === -1 || end < start ? "" : text.slice(start + tag.length + 2, end).trim();
}

function notice(text: string): RecordContent {
  return text.trim() ? { message: textMessage("notice", text.trim()) } : {};
}

function itemsOf(content: unknown): Fields[] {
  const items: unknown[] = Array.isArray(content) ? content : [content];
  return items.map((item) => (typeof item === "string" ? { type: "text", text: item } : fieldsIn(item)));
}

function readBlocks(content: unknown, files: Uint8Array[]): Block[] {
  return itemsOf(content).flatMap((item): Block[] => {
    switch (item.type) {
      case "thinking":
        return textBlocks(item.thinking).map(({ text }) => ({ type: "thinking", text }));
      case "tool_use":
        return [callBlock(item.id, item.name, item.input)];
      case "tool_result": {
        const content = itemsOf(item.content).flatMap((inner) => readContent(inner, files));
        const callId = stringIn(item.tool_use_id) ?? "";
        return [{ type: "tool_result", callId, content, isError: item.is_error === true }];
      }
      default:
        return readContent(item, files);
    }
  });
}

function readContent(item: Fields, files: Uint8Array[]): (TextBlock | FileBlock)[] {
  const source = fieldsIn(item.source);
  if (source.type === "base64" && typeof source.data === "string") return [fileBlock(source.data, files)];
  if (item.type === "tool_reference") return textBlocks(`Loaded the tool ${stringIn(item.tool_name)}.`);
  return textBlocks(item.text ?? source.data ?? source.url);
}
