import { type Block, type FileBlock, type Message, type TextBlock, textOf } from "../../chat/message.ts";
import { callBlock, fileBlock, textBlocks } from "./blocks.ts";
import { type Fields, fieldsIn, stringIn } from "./fields.ts";
import { parseRecord } from "./salvage.ts";
import type { SourceEntry } from "./transcript.ts";

/** Codex puts these to the model in the user's name. They describe its own setup, which a chat here does not have. */
const briefing =
  /^(# AGENTS\.md instructions|<(user_instructions|environment_context|turn_aborted|recommended_plugins)>)/;
const fromProgram = /^<(subagent_notification|user_shell_command|skill|user_action)>/;

/** Returns what an item of the Responses API says. */
export function readItem(item: Fields, model: string): Pick<SourceEntry, "message" | "files"> {
  const files: Uint8Array[] = [];
  const as = (role: Message["role"], blocks: Block[]): Pick<SourceEntry, "message" | "files"> =>
    blocks.length > 0 ? { message: role === "assistant" ? { role, blocks, model } : { role, blocks }, files } : {};
  switch (item.type) {
    case "message": {
      const blocks = readContent(item.content, files);
      if (item.role === "assistant") return as("assistant", blocks);
      const typed = blocks.filter((block) => block.type !== "text" || !briefing.test(block.text));
      return item.role === "user" ? as(fromProgram.test(textOf(typed)) ? "context" : "user", typed) : {};
    }
    case "reasoning": {
      const text = textOf([...readContent(item.summary, []), ...readContent(item.content, [])]);
      return as("assistant", text ? [{ type: "thinking", text }] : []);
    }
    case "function_call": {
      const input = parseRecord(stringIn(item.arguments) ?? "")?.fields ?? item.arguments;
      return as("assistant", [callBlock(item.call_id, item.name, input)]);
    }
    case "custom_tool_call":
      return as("assistant", [callBlock(item.call_id, item.name, { input: item.input })]);
    case "local_shell_call":
      return as("assistant", [callBlock(item.call_id, "shell", item.action)]);
    case "function_call_output":
    case "custom_tool_call_output": {
      const { content = item.output, success } = fieldsIn(item.output);
      const result = { callId: stringIn(item.call_id) ?? "", content: readContent(content, files) };
      return as("tool", [{ type: "tool_result", ...result, isError: success === false }]);
    }
    case "web_search_call":
      return as("notice", textBlocks(`Searched the web: ${stringIn(fieldsIn(item.action).query) ?? "(no query)"}`));
    default:
      return {};
  }
}

/** Returns the working folder that a briefing names. The first versions recorded it nowhere else. */
export function folderIn(item: Fields): string | undefined {
  return /<cwd>([^<]+)<\/cwd>/.exec(textOf(readContent(item.content, [])))?.[1];
}

function readContent(content: unknown, files: Uint8Array[]): (TextBlock | FileBlock)[] {
  if (!Array.isArray(content)) return textBlocks(content);
  return content.map(fieldsIn).flatMap<TextBlock | FileBlock>((part) => {
    const url = stringIn(part.image_url);
    if (url?.startsWith("data:")) return [fileBlock(url.slice(url.indexOf(",") + 1), files)];
    return textBlocks(part.text ?? url);
  });
}
