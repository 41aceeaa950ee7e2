import type { LanguageModelV3Message, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { Entry } from "../../chat/entry.ts";
import type { TextBlock, ToolCallBlock } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import type { RequestTarget } from "../../continuity/targets.ts";
import { compatibleName, type Provider } from "./provider.ts";
import { type OwnRecord, recordOf } from "./records.ts";

type AssistantPart = Extract<LanguageModelV3Message, { role: "assistant" }>["content"][number];
type RecordedPart = Extract<OwnRecord, { type: "reply" }>["parts"][number];
type OutputBlock = TextBlock | ToolCallBlock;

/**
 * Signatures and encrypted reasoning go only to the model that made them. Another model has its own cache, so it loses
 * nothing.
 */
export function readerOf(provider: Provider, model: Model): string {
  return `${provider.kind} ${model.name}`;
}

/** Finds the replies that go back to this model as it gave them, by their entry's id. */
export function ownReplies(branch: readonly Entry[], provider: Provider, model: Model): Map<string, RecordedPart[]> {
  const reader = readerOf(provider, model);
  const replies = new Map<string, RecordedPart[]>();
  for (const entry of branch) {
    const record = recordOf(entry, provider.name);
    if (record?.type === "reasoning_dropped" && record.reader === reader) replies.clear();
    if (record?.type === "reply" && record.reader === reader && isWhole(record.parts))
      replies.set(entry.id, record.parts);
  }
  return replies;
}

/** OpenAI stores nothing for us, so it knows a reasoning item only by its encrypted content. */
function isWhole(parts: RecordedPart[]): boolean {
  const items = parts.flatMap(({ type, metadata }) =>
    type === "thinking" && metadata?.openai ? [metadata.openai] : [],
  );
  const encrypted = new Set(items.filter((item) => item.reasoningEncryptedContent).map((item) => item.itemId));
  return items.every((item) => encrypted.has(item.itemId));
}

/** Builds a repaired reply, with the reasoning and signatures of its record where there is one. */
export function assistantParts(
  said: OutputBlock[],
  recorded: RecordedPart[] | undefined,
  target: RequestTarget,
): AssistantPart[] {
  const parts = (recorded && replay(said, recorded)) ?? said.map((block) => partOf(block));
  if (target.reasoning === "refused") return parts.filter(({ type }) => type !== "reasoning");
  const hasCalls = parts.some(({ type }) => type === "tool-call");
  const hasReasoning = parts.some((part) => part.type === "reasoning" && part.text);
  const lacksReasoning = target.reasoning === "required" && hasCalls && !hasReasoning;
  return lacksReasoning ? [{ type: "reasoning", text: "(No reasoning was kept for this step.)" }, ...parts] : parts;
}

function replay(said: OutputBlock[], recorded: RecordedPart[]): AssistantPart[] | undefined {
  const rest = [...said];
  const parts: AssistantPart[] = [];
  for (const part of recorded) {
    // Reasoning that nothing follows is refused.
    if (rest.length === 0) break;
    if (part.type === "text" && !part.text.trim()) continue;
    const providerOptions = optionsOf(part);
    if (part.type === "thinking") parts.push({ type: "reasoning", text: part.text.toWellFormed(), providerOptions });
    else {
      const block = rest.shift();
      if (block?.type !== part.type) return undefined;
      parts.push(partOf(block, providerOptions));
    }
  }
  return rest.length === 0 ? parts : undefined;
}

/** The compatible package files a Gemini signature under its own name, but looks for it under Google's. */
function optionsOf({ metadata }: RecordedPart): SharedV3ProviderOptions | undefined {
  const compatible = metadata?.[compatibleName];
  return compatible ? { google: compatible } : metadata;
}

function partOf(block: OutputBlock, providerOptions?: SharedV3ProviderOptions): AssistantPart {
  if (block.type === "text") return { type: "text", text: block.text, providerOptions };
  return { type: "tool-call", toolCallId: block.id, toolName: block.name, input: block.input, providerOptions };
}
