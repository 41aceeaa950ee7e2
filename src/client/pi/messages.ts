import type { Thinking } from "../../chat/chat.ts";
import type { TextBlock } from "../../chat/message.ts";
import type { HostCall, HostFile, HostMessage, ReplyBlock } from "../../library/host/types.ts";
import type { PiBlock, PiContent, PiMessage, PiOptions, PiRequest } from "./pi-api.ts";

const levels: Record<string, Thinking> = { off: "off", minimal: "low", low: "low", medium: "medium" };

/** pi names no level when thinking is off, and has more levels above ours. */
export function thinkingOf(level = "off"): Thinking {
  return levels[level] ?? "high";
}

/**
 * A request for a summary has no session's id, or in later versions asks for no cache. senpi's request for a title has
 * that id, and differs from a turn only in a limit on its reply, no tools and no `streamKind`.
 */
export function isTurnOf(sessionId: string, { tools }: Pick<HostCall, "tools">, options: PiOptions): boolean {
  if (options.sessionId !== sessionId) return false;
  if (options.streamKind) return options.streamKind === "main";
  return options.cacheRetention !== "none" && (options.maxTokens === undefined || Boolean(tools?.length));
}

export function readRequest(request: PiRequest): Pick<HostCall, "system" | "messages" | "tools"> {
  const { systemPrompt = "", messages } = request;
  const changes = messages.filter((message) => message.role === "system");
  const texts = changes.map(({ content }) =>
    typeof content === "string" ? content : content.map(({ text }) => text).join("\n"),
  );
  const sections = Object.values(Object.assign({}, ...changes.map((change) => change.sections)));
  let tools = request.tools ?? [];
  for (const { toolsAdded = [], toolsRemoved = [] } of changes) {
    const replaced = new Set([...toolsAdded, ...toolsRemoved].map(({ name }) => name));
    tools = [...tools.filter(({ name }) => !replaced.has(name)), ...toolsAdded];
  }
  return {
    system: [systemPrompt, ...texts, ...sections].filter(Boolean).join("\n\n"),
    messages: messages.flatMap(readMessage),
    tools: tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
  };
}

function readMessage(message: PiMessage): HostMessage[] {
  if (message.role === "user") return [{ role: "user", content: readContent(message.content) }];
  if (message.role === "toolResult") {
    const { toolCallId: callId, isError, content } = message;
    return [{ role: "tool", content: [{ type: "tool_result", callId, isError, content: readContent(content) }] }];
  }
  if (message.role !== "assistant") return [];
  // pi's own providers leave out a reply that broke off, too.
  if (message.stopReason === "error" || message.stopReason === "aborted") return [];
  return [{ role: "assistant", content: message.content.flatMap(readBlock) }];
}

function readContent(content: string | PiContent[]): string | (TextBlock | HostFile)[] {
  if (typeof content === "string") return content;
  return content.map((part) =>
    part.type === "image" ? { type: "file", data: part.data } : { type: "text", text: part.text },
  );
}

function readBlock(block: PiBlock): ReplyBlock[] {
  if (block.type === "text") return [{ type: "text", text: block.text }];
  if (block.type === "thinking")
    return block.thinking && !block.redacted ? [{ type: "thinking", text: block.thinking }] : [];
  if (block.type !== "toolCall") return [];
  return [{ type: "tool_call", id: block.id, name: block.name, input: { ...block.arguments, ...block.unparsed } }];
}
