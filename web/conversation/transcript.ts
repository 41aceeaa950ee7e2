import type { ChatMessage } from "../../src/chat/entry.ts";
import type { Block, FileBlock, ToolCallBlock, ToolResultBlock } from "../../src/chat/message.ts";
import { type Todo, todosAfter } from "../../src/wording/todos.ts";
import { unwrapCalls } from "../../src/wording/tool-calls.ts";

export interface ToolItem {
  kind: "tool";
  key: string;
  call: ToolCallBlock;
  result: ToolResultBlock | null;
  resultKey?: string;
  /** The steps belong to the subagent that this call started. */
  steps: Item[];
}

export type Item =
  | { kind: "prompt"; key: string; entryId: string; text: string; files: FileBlock[] }
  | { kind: "reply"; key: string; entryId: string; text: string }
  | { kind: "thinking"; key: string; text: string }
  | { kind: "files"; key: string; files: FileBlock[] }
  | { kind: "todos"; key: string; todos: Todo[]; calls: ToolItem[] }
  | { kind: "note"; key: string; role: "context" | "summary" | "clear" | "notice"; text: string }
  | ToolItem;

export interface Section {
  turnId: string;
  items: Item[];
}

/**
 * Each result joins its call, and a subagent's messages go under the call that started it. A result or step is left out
 * until its call's page is loaded.
 */
export function layOut(messages: readonly ChatMessage[]): Section[] {
  const sections: Section[] = [];
  // Some providers reuse call ids, so an id refers to the latest call that had it.
  const calls = new Map<string, ToolItem>();
  for (const message of messages) {
    if (sections.at(-1)?.turnId !== message.turnId) sections.push({ turnId: message.turnId, items: [] });
    const place = message.parentCallId === undefined ? sections.at(-1)?.items : calls.get(message.parentCallId)?.steps;
    for (const item of itemsOf(message)) {
      place?.push(item);
      if (item.kind === "tool") calls.set(item.call.id, item);
    }
    for (const [index, block] of message.blocks.entries()) {
      const called = block.type === "tool_result" && calls.get(block.callId);
      if (called) Object.assign(called, { result: block, resultKey: `${message.id}:${index}` });
    }
  }
  return withChecklists(sections);
}

export function toolsIn(items: Item[]): ToolItem[] {
  return items.filter((item) => item.kind === "tool");
}

export function textIn(blocks: readonly Block[]): string {
  return blocks.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n\n");
}

export function filesIn(blocks: readonly Block[]): FileBlock[] {
  return blocks.filter((block) => block.type === "file");
}

function itemsOf({ id, role, blocks }: ChatMessage): Item[] {
  if (role === "tool") return [];
  if (role === "user") return [{ kind: "prompt", key: id, entryId: id, text: textIn(blocks), files: filesIn(blocks) }];
  if (role !== "assistant") return [{ kind: "note", key: id, role, text: textIn(blocks) }];
  return blocks.flatMap((block, index): Item[] => {
    const key = `${id}:${index}`;
    if (block.type === "tool_call") return [{ kind: "tool", key, call: block, result: null, steps: [] }];
    if (block.type === "file") return [{ kind: "files", key, files: [block] }];
    if (block.type === "tool_result" || block.text.trim() === "") return [];
    return [{ kind: block.type === "text" ? "reply" : "thinking", key, entryId: id, text: block.text }];
  });
}

/** Consecutive changes to the to-do list collapse into the list as it stood after them. */
function withChecklists(sections: Section[]): Section[] {
  let todos: Todo[] = [];
  return sections.map(({ turnId, items }) => {
    const shown: Item[] = [];
    for (const item of items) {
      const steps = unwrapCalls(toolsIn([item]), (script) => toolsIn(script.steps));
      let changes = 0;
      for (const step of steps) {
        const changed = todosAfter(todos, step);
        if (changed) [todos, changes] = [changed, changes + 1];
      }
      // A script that has also done something else stays in view, ahead of the list.
      const calls = changes > 0 && changes === steps.length ? toolsIn([item]) : [];
      if (calls.length === 0) shown.push(item);
      if (changes === 0) continue;
      const previous = shown.at(-1);
      if (previous?.kind === "todos") Object.assign(previous, { todos, calls: [...previous.calls, ...calls] });
      else shown.push({ kind: "todos", key: calls[0]?.key ?? `${item.key}:todos`, todos, calls });
    }
    return { turnId, items: shown };
  });
}
