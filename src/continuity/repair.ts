import { digest } from "../chat/digest.ts";
import type { Block, FileBlock, TextBlock, ToolCallBlock, ToolResultBlock } from "../chat/message.ts";
import type { SpokenEntry } from "./context.ts";
import { proseOfBlock } from "./prose.ts";

/** What one API demands of a history. */
export interface Target {
  toolId: RegExp;
  /** The length of the alphanumeric id that replaces one which is refused or was used before. */
  newToolIdChars: number;
  takesFile(file: FileBlock): boolean;
}

/** A message fit to send. `entry` is where it began; the results of a step's calls follow it, in the calls' order. */
export type RepairedMessage = { entry: SpokenEntry } & (
  | { role: "user"; blocks: (TextBlock | FileBlock)[] }
  | { role: "assistant"; blocks: (TextBlock | ToolCallBlock)[] }
  | { role: "tool"; blocks: ToolResultBlock[] }
);

const noResult = "The call was interrupted, and its outcome is unknown.";

/**
 * Makes a copy of a history that the target accepts. Each step is repaired from itself and what came before it, so a
 * longer history never changes the earlier bytes. Thinking is left out: only its own provider can take it back.
 */
export function repair(
  history: readonly SpokenEntry[],
  target: Target,
  usedIds = new Set<string>(),
): RepairedMessage[] {
  return stepsOf(history).flatMap((step) => repairStep(step, target, usedIds));
}

/** One user message, or one reply of the model, which may span entries, with the results of its calls. */
type Step = [SpokenEntry, ...SpokenEntry[]];

function stepsOf(history: readonly SpokenEntry[]): Step[] {
  const steps: Step[] = [];
  let awaited = new Set<string>();
  let replying = false;
  for (const entry of history) {
    const { role, blocks } = entry.message;
    const step = steps.at(-1);
    // A runtime may start a tool, and record its result, while the same reply goes on to call others.
    const continuesReply = role === "assistant" && (replying || awaited.size > 0);
    const joins = step?.[0].turnId === entry.turnId && (continuesReply || (role === "tool" && awaited.size > 0));
    if (step && joins) step.push(entry);
    else {
      steps.push([entry]);
      awaited = new Set();
    }
    replying = role === "assistant";
    for (const block of blocks) {
      if (block.type === "tool_call" && replying) awaited.add(block.id);
      if (block.type === "tool_result") awaited.delete(block.callId);
    }
  }
  return steps;
}

function repairStep(step: Step, target: Target, usedIds: Set<string>): RepairedMessage[] {
  const [entry] = step;
  const unclaimed = step.flatMap(({ message }) => (message.role === "assistant" ? [] : message.blocks));
  const said: (TextBlock | ToolCallBlock)[] = [];
  const results: ToolResultBlock[] = [];

  for (const block of step.flatMap(({ message }) => (message.role === "assistant" ? message.blocks : []))) {
    if (block.type !== "tool_call") {
      said.push(...textBlocks(proseOfBlock(block)));
      continue;
    }
    const call = repairCall(block, entry.id, target, usedIds);
    const index = unclaimed.findIndex((other) => other.type === "tool_result" && other.callId === block.id);
    const [result] = index === -1 ? [] : unclaimed.splice(index, 1);
    said.push(call);
    results.push(repairResult(call.id, result, target));
  }

  const messages: RepairedMessage[] = [
    { entry, role: "assistant", blocks: said },
    { entry, role: "tool", blocks: results },
    { entry, role: "user", blocks: repairContent(unclaimed, target) },
  ];
  return messages.filter(({ blocks }) => blocks.length > 0);
}

function repairCall(call: ToolCallBlock, entryId: string, target: Target, usedIds: Set<string>): ToolCallBlock {
  let { id } = call;
  while (!target.toolId.test(id) || usedIds.has(id)) id = digest(entryId, id).slice(0, target.newToolIdChars);
  usedIds.add(id);
  const name = call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
  const input = wellFormed(call.input ?? {});
  return { type: "tool_call", id, name, input: typeof input === "object" && !Array.isArray(input) ? input : { input } };
}

function repairResult(callId: string, result: Block | undefined, target: Target): ToolResultBlock {
  if (result?.type !== "tool_result")
    return { type: "tool_result", callId, content: textBlocks(noResult), isError: true };
  const content = repairContent(result.content, target);
  return { ...result, callId, content: content.length > 0 ? content : textBlocks("(no output)") };
}

/** A result with no call, or a file that the model cannot read, is told in words. */
function repairContent(blocks: readonly Block[], target: Target): (TextBlock | FileBlock)[] {
  return blocks.flatMap<TextBlock | FileBlock>((block) =>
    block.type === "file" && target.takesFile(block) ? [block] : textBlocks(proseOfBlock(block)),
  );
}

function textBlocks(text: string): TextBlock[] {
  return text.trim() ? [{ type: "text", text: text.toWellFormed() }] : [];
}

function wellFormed(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormed);
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key.toWellFormed(), wellFormed(item)]));
}
