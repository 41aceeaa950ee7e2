import type { Message } from "../../chat/message.ts";
import type { SessionEvent } from "../runtime.ts";

type Delta = Extract<SessionEvent, { type: "delta" }>;

/** A turn's streamed text. An item's pieces come through a pipe and its record through a file, and either may be first. */
export class Drafts {
  private readonly open = new Map<string, { kind: Delta["kind"]; text: string; part: number }>();
  private readonly finished = new Set<string>();

  add(id: string, kind: Delta["kind"], piece: string, part = 0): Delta[] {
    if (this.finished.has(id) || piece === "") return [];
    const draft = this.open.get(id) ?? { kind, text: "", part };
    const text = part === draft.part ? piece : `\n\n${piece}`;
    this.open.set(id, { kind, text: draft.text + text, part });
    return [{ type: "delta", block: id, kind, text }];
  }

  /** What of a recorded item has yet to be streamed. */
  finish(id: string | undefined, message: Message | undefined): Delta[] {
    const [block] = message?.blocks ?? [];
    if (id === undefined) return [];
    const { text: streamed = "", part = 0 } = this.open.get(id) ?? {};
    const isSpoken = block?.type === "text" || block?.type === "thinking";
    const isBehind = isSpoken && message?.role === "assistant" && block.text.startsWith(streamed);
    const rest = isBehind ? this.add(id, block.type, block.text.slice(streamed.length), part) : [];
    this.open.delete(id);
    this.finished.add(id);
    return rest;
  }

  /** The text that was shown and never recorded. */
  get unfinishedText(): string {
    return [...this.open.values()].flatMap(({ kind, text }) => (kind === "text" ? text : [])).join("\n\n");
  }
}
