import { Refusal } from "../format.ts";
import { hasLoneSurrogate } from "../json.ts";
import type { ModelLimits } from "../models.ts";
import type { Mark, MessagesRequest, PlacedBlock } from "./request.ts";

const MAX_MARKS = 4;

export function checkMessages(request: MessagesRequest, blocks: PlacedBlock[], limits: ModelLimits): void {
  if (hasLoneSurrogate(request)) throw new Refusal("The request body is not valid JSON: no low surrogate in string");
  const { messages } = request;
  if (messages.length === 0) throw new Refusal("messages: at least one message is required");
  for (const [index, { role, content }] of messages.entries()) {
    // A system message may carry nothing but a setting, such as the effort of the turn.
    const mayBeEmpty = role === "system" || (role === "assistant" && index === messages.length - 1);
    if (content.length === 0 && !mayBeEmpty) {
      throw new Refusal(
        `messages.${index}: all messages must have non-empty content except for the optional final assistant message`,
      );
    }
  }
  checkMarks(request, blocks);
  for (const { block, path } of blocks) {
    if (block.type !== "text") continue;
    if (!block.text) throw new Refusal(`${path}: text content blocks must be non-empty`);
    if (!block.text.trim()) throw new Refusal(`${path}: text content blocks must contain non-whitespace text`);
  }
  if (messages.at(-1)?.role === "assistant" && !limits.prefill) {
    throw new Refusal(
      "This model does not support assistant message prefill. The conversation must end with a user message.",
    );
  }
}

function checkMarks(request: MessagesRequest, blocks: PlacedBlock[]): void {
  const marks: { mark: Mark; path: string }[] = [];
  for (const [index, tool] of (request.tools ?? []).entries()) {
    if (tool.cache_control) marks.push({ mark: tool.cache_control, path: `tools.${index}.cache_control` });
  }
  for (const { block, path } of blocks) {
    if (!block.cache_control) continue;
    if (block.type === "thinking" || block.type === "redacted_thinking") {
      throw new Refusal(`${path}.${block.type}.cache_control: Extra inputs are not permitted`);
    }
    if (block.type === "text" && !block.text) {
      throw new Refusal(`${path}.text: cache_control cannot be set for empty text blocks`);
    }
    marks.push({ mark: block.cache_control, path: `${path}.cache_control` });
  }
  if (request.cache_control) marks.push({ mark: request.cache_control, path: "cache_control" });
  if (marks.length > MAX_MARKS) {
    throw new Refusal(`A maximum of ${MAX_MARKS} blocks with cache_control may be provided. Found ${marks.length}.`);
  }
  for (const [index, { mark, path }] of marks.entries()) {
    if (mark.ttl === "1h" && marks.slice(0, index).some((earlier) => earlier.mark.ttl !== "1h")) {
      throw new Refusal(
        `${path}.ttl: a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block`,
      );
    }
  }
}
