import { Refusal } from "../format.ts";
import type { ChatMessage, ChatRequest } from "./chat-request.ts";
import { checkLength, checkToolName, contentBlocks } from "./protocol.ts";

const MAX_CALL_ID = 40;
const MISTRAL_CALL_ID = /^[a-zA-Z0-9]{9}$/;

/** These providers speak this format with rules of their own. The model's name chooses among them. */
const DIALECTS: [model: RegExp, check: (messages: ChatMessage[]) => void][] = [
  [/mistral/i, checkMistral],
  [/deepseek/i, checkDeepSeek],
  [/groq/i, checkGroq],
  [/local.*gemma|gemma.*local/i, checkNoSystem],
  [/local/i, checkAlternation],
];

export function checkChat({ model, tools = [], messages }: ChatRequest): void {
  for (const [index, tool] of tools.entries()) checkToolName(tool.function.name, `tools[${index}].function.name`);
  for (const [index, message] of messages.entries()) checkMessage(message, `messages[${index}]`);
  checkPairs(messages);
  for (const [pattern, check] of DIALECTS) if (pattern.test(model)) check(messages);
}

function checkMessage({ role, content, tool_calls }: ChatMessage, path: string): void {
  if (role !== "user" && contentBlocks(content).some((block) => block.type === "image")) {
    throw new Refusal(
      `Invalid '${path}'. Image URLs are only allowed for messages with role 'user', ` +
        `but this message with role '${role}' contains an image URL.`,
    );
  }
  for (const [index, call] of (tool_calls ?? []).entries()) {
    checkLength(call.id, MAX_CALL_ID, `${path}.tool_calls[${index}].id`);
    checkToolName(call.function.name, `${path}.tool_calls[${index}].function.name`);
  }
}

function checkPairs(messages: ChatMessage[]): void {
  const unanswered = new Set<string>();
  for (const [index, { role, tool_call_id = "", tool_calls }] of messages.entries()) {
    if (role !== "tool") {
      if (unanswered.size > 0) break;
      for (const call of tool_calls ?? []) unanswered.add(call.id);
    } else if (!unanswered.delete(tool_call_id)) {
      throw new Refusal(
        `Invalid 'messages[${index}]': messages with role 'tool' must be a response to a preceding message with 'tool_calls'.`,
      );
    }
  }
  if (unanswered.size === 0) return;
  throw new Refusal(
    "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. " +
      `The following tool_call_ids did not have response messages: ${[...unanswered].join(", ")}`,
  );
}

function checkMistral(messages: ChatMessage[]): void {
  for (const [index, { role, tool_calls }] of messages.entries()) {
    const bad = tool_calls?.find((call) => !MISTRAL_CALL_ID.test(call.id));
    if (bad) throw new Refusal(`Tool call id was ${bad.id} but must be a-z, A-Z, 0-9, with a length of 9.`);
    if (role === "user" && messages[index - 1]?.role === "tool") {
      throw new Refusal("Unexpected role 'user' after role 'tool'");
    }
  }
}

function checkDeepSeek(messages: ChatMessage[]): void {
  const index = messages.findIndex((message) => message.tool_calls?.length && !message.reasoning_content);
  if (index < 0) return;
  throw new Refusal(`Missing \`reasoning_content\` field in the assistant message at message index ${index}.`);
}

function checkGroq(messages: ChatMessage[]): void {
  const index = messages.findIndex((message) => "reasoning_content" in message);
  if (index >= 0) throw new Refusal(`'messages.${index}' : property 'reasoning_content' is unsupported`);
}

function checkNoSystem(messages: ChatMessage[]): void {
  if (messages.some((message) => message.role === "system")) throw new Refusal("System role not supported");
}

/** Chat templates skip tool calls and their results when they count turns. */
function checkAlternation(messages: ChatMessage[]): void {
  const counted = messages
    .slice(messages[0]?.role === "system" ? 1 : 0)
    .filter((message) => message.role !== "tool" && !message.tool_calls?.length);
  if (counted.every(({ role }, index) => role === (index % 2 === 0 ? "user" : "assistant"))) return;
  throw new Refusal("Conversation roles must alternate user/assistant/user/assistant/...");
}
