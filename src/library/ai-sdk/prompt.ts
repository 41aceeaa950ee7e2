import type {
  LanguageModelV3FilePart,
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultOutput,
  LanguageModelV3ToolResultPart,
} from "@ai-sdk/provider";
import { sortKeys } from "../../base/sort-keys.ts";
import type { TextBlock } from "../../chat/message.ts";
import type { HostCall, HostFile, HostMessage, HostToolResult, ReplyBlock } from "../host/types.ts";

type AssistantPart = Extract<LanguageModelV3Message, { role: "assistant" }>["content"][number];

const text = (words: string): TextBlock => ({ type: "text", text: words });

/** The system messages at the start are the system prompt. A later one keeps its place in the history. */
export function readPrompt(prompt: LanguageModelV3Prompt): Pick<HostCall, "system" | "messages"> {
  const system: string[] = [];
  const messages: HostMessage[] = [];
  for (const message of prompt) {
    if (message.role === "system" && messages.length === 0) system.push(message.content);
    else messages.push(messageOf(message));
  }
  return { system: system.join("\n\n"), messages };
}

function messageOf({ role, content }: LanguageModelV3Message): HostMessage {
  switch (role) {
    case "system":
      return { role: "user", content: `<system-reminder>\n${content}\n</system-reminder>` };
    case "user":
      return { role, content: content.map((part) => (part.type === "text" ? part : fileOf(part))) };
    case "assistant":
      return { role, content: content.map(blockOf) };
    case "tool":
      return { role, content: content.flatMap((part) => (part.type === "tool-result" ? resultOf(part) : [])) };
  }
}

function fileOf({ data, filename }: LanguageModelV3FilePart): HostFile | TextBlock {
  return data instanceof URL ? text(`[The file at ${data}]`) : { type: "file", data, name: filename };
}

/** What another provider ran or drew by itself is told in words: no other model could take it back as it was. */
function blockOf(part: AssistantPart): ReplyBlock {
  switch (part.type) {
    case "text":
      return part;
    case "reasoning":
      return { type: "thinking", text: part.text };
    case "file":
      return text(`\n[A file of the type ${part.mediaType}]\n`);
    case "tool-result":
      return text(`\n[Result of ${part.toolName}: ${JSON.stringify(sortKeys(part.output))}]\n`);
    case "tool-call":
      if (part.providerExecuted)
        return text(`\n[Called ${part.toolName} with ${JSON.stringify(sortKeys(part.input))}]\n`);
      return { type: "tool_call", id: part.toolCallId, name: part.toolName, input: inputOf(part) };
  }
}

/**
 * The SDK hands a call back as the tool's schema parsed it, with defaults added and unknown fields dropped. That is no
 * edit, so the model's own arguments count for as long as no value that both have differs.
 */
function inputOf({ input, providerOptions }: LanguageModelV3ToolCallPart): unknown {
  const original = providerOptions?.throughline?.input;
  return original !== undefined && agree(original, input) ? original : input;
}

function agree(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
  if (Array.isArray(a) && (!Array.isArray(b) || a.length !== b.length)) return false;
  return Object.entries(a).every(([key, value]) => !Object.hasOwn(b, key) || agree(value, Reflect.get(b, key)));
}

function resultOf({ toolCallId: callId, output }: LanguageModelV3ToolResultPart): HostToolResult {
  const isError = output.type.startsWith("error") || output.type === "execution-denied";
  return { type: "tool_result", callId, content: contentOf(output), isError };
}

function contentOf(output: LanguageModelV3ToolResultOutput): HostToolResult["content"] {
  switch (output.type) {
    case "text":
    case "error-text":
      return output.value;
    case "json":
    case "error-json":
      // A host's database may give the keys back in another order.
      return JSON.stringify(sortKeys(output.value ?? null));
    case "execution-denied":
      return `The user declined.${output.reason ? ` Their reason: ${output.reason}` : ""}`;
    case "content":
      return output.value.map((part) => {
        if (part.type === "text") return part;
        if ("data" in part)
          return { type: "file", data: part.data, name: "filename" in part ? part.filename : undefined };
        return text("url" in part ? `[The file at ${part.url}]` : "[Content that only another provider can read]");
      });
  }
}
