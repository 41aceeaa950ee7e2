import { digest } from "../base/digest.ts";
import {
  type Block,
  type FileBlock,
  filesOf,
  type TextBlock,
  type ToolCallBlock,
  type ToolResultBlock,
} from "../chat/message.ts";
import type { SpokenEntry } from "./context.ts";
import { proseOfBlock } from "./prose.ts";

type Role = RepairedMessage["role"];

/** A target describes what one API demands of a history. */
export interface Target {
  toolId: RegExp;
  /** An id that is refused or was used before is replaced by an alphanumeric one of this length. */
  newToolIdChars: number;
  takesFile(file: FileBlock): boolean;
  /** A tool's result holds only text, so its files follow in a user message. */
  textOnlyResults?: boolean;
  /** The API refuses these roles as neighbours. */
  refusedOrders?: readonly `${Role | "start"} then ${Role}`[];
}

/** `entry` is where the message began. The results of a step's calls follow it, in the calls' order. */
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
  const messages = stepsOf(history).flatMap((step) => repairStep(step, target, usedIds));
  return repairOrder(messages, target);
}

/**
 * A step is one user message, or one reply of the model, which may span entries, with all that came while its calls
 * ran.
 */
type Step = [SpokenEntry, ...SpokenEntry[]];

function stepsOf(history: readonly SpokenEntry[]): Step[] {
  const steps: Step[] = [];
  // This is a list and not a set, since some servers give every call of a reply the same id.
  let awaited: string[] = [];
  for (const entry of history) {
    const { role, blocks } = entry.message;
    const step = steps.at(-1);
    if (step && continues(step, entry, awaited.length > 0)) step.push(entry);
    else {
      steps.push([entry]);
      awaited = [];
    }
    for (const block of blocks) {
      if (block.type === "tool_call" && role === "assistant") awaited.push(block.id);
      const answered = block.type === "tool_result" && role !== "assistant" ? awaited.indexOf(block.callId) : -1;
      if (answered !== -1) awaited.splice(answered, 1);
    }
  }
  return steps;
}

function continues(step: Step, entry: SpokenEntry, awaitsResults: boolean): boolean {
  if (step[0].turnId !== entry.turnId) return false;
  if (entry.message.role !== "assistant") return awaitsResults;
  const previous = step.at(-1)?.message.role;
  // A runtime may start a tool, and record its result, while the same reply goes on to call others.
  return previous === "assistant" || (previous === "tool" && awaitsResults);
}

function repairStep(step: Step, target: Target, usedIds: Set<string>): RepairedMessage[] {
  const [entry] = step;
  const { role, blocks } = entry.message;
  // Most steps are one plain text, and a rebuild goes through thousands.
  if (step.length === 1 && blocks.length === 1 && blocks[0]?.type === "text") {
    const text = textBlocks(blocks[0].text);
    return text.length > 0 ? [{ entry, role: role === "assistant" ? role : "user", blocks: text }] : [];
  }
  const inputs = step.flatMap((from) =>
    from.message.role === "assistant" ? [] : [{ entry: from, unclaimed: [...from.message.blocks] }],
  );
  const output: (TextBlock | ToolCallBlock)[] = [];
  const results: ToolResultBlock[] = [];

  for (const block of step.flatMap(({ message }) => (message.role === "assistant" ? message.blocks : []))) {
    if (block.type !== "tool_call") {
      output.push(...textBlocks(proseOfBlock(block)));
      continue;
    }
    const call = repairCall(block, entry.id, target, usedIds);
    const answers = (other: Block): boolean => other.type === "tool_result" && other.callId === block.id;
    const holder = inputs.find(({ unclaimed }) => unclaimed.some(answers))?.unclaimed;
    output.push(call);
    results.push(repairResult(call.id, holder?.splice(holder.findIndex(answers), 1)[0], target));
  }

  const moved = target.textOnlyResults ? filesOf(results) : [];
  const messages: RepairedMessage[] = [
    { entry, role: "assistant", blocks: output },
    { entry, role: "tool", blocks: moved.length > 0 ? results.map(withoutFiles) : results },
    {
      entry,
      role: "user",
      blocks: moved.length > 0 ? [...textBlocks("The tools returned these files:"), ...moved] : [],
    },
    ...inputs.map(({ entry, unclaimed }) => ({
      entry,
      role: "user" as const,
      blocks: repairContent(unclaimed, target),
    })),
  ];
  return messages.filter(({ blocks }) => blocks.length > 0);
}

function withoutFiles(result: ToolResultBlock): ToolResultBlock {
  const content = result.content.flatMap((block) =>
    block.type === "file" ? textBlocks("[A file, which follows the results.]") : [block],
  );
  return { ...result, content };
}

/** Neighbours from different turns get a message between them, since merging would change one that was sent. */
function repairOrder(messages: RepairedMessage[], { refusedOrders = [] }: Target): RepairedMessage[] {
  const ordered: RepairedMessage[] = [];
  for (const message of messages) {
    const { entry } = message;
    const previous = ordered.at(-1);
    if (!refusedOrders.includes(`${previous?.role ?? "start"} then ${message.role}`)) ordered.push(message);
    else if (message.role !== "user") ordered.push({ entry, role: "user", blocks: textBlocks("(Go on.)") }, message);
    else if (previous?.role === "user" && previous.entry.turnId === entry.turnId)
      previous.blocks.push(...message.blocks);
    else ordered.push({ entry, role: "assistant", blocks: textBlocks("(Noted.)") }, message);
  }
  return ordered;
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
  return blocks.flatMap<TextBlock | FileBlock>((block) => {
    if (block.type !== "file" || block.withheld || !target.takesFile(block)) return textBlocks(proseOfBlock(block));
    return [block.name ? { ...block, name: block.name.toWellFormed() } : block];
  });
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
