import type { ChatEvent, Draft } from "../chat/event.ts";
import type { Block, ToolCallBlock, ToolResultBlock } from "../chat/message.ts";

/** What a turn does, in order. Text and thinking come in pieces, which join up with nothing between. */
export type TurnEvent = { type: "text" | "thinking"; text: string } | ToolCallBlock | ToolResultBlock;

/** A block's text so far, and how much of that has been told. */
type Passage = Pick<Draft, "kind" | "text"> & { told: number };

/** Reads one turn's events out of its chat's, so that each word is told once, whether it was streamed or came whole. */
export class TurnEventReader {
  private readonly drafts = new Map<string, Passage>();
  private readonly replaced = new Set<string>();
  /** Text streams at once and results are recorded later, so the next reply's text waits while there are any. */
  private readonly openCalls = new Set<string>();
  private lastKind: Draft["kind"] | null = null;

  constructor(private readonly turnId: string) {}

  read(event: ChatEvent): TurnEvent[] {
    if (event.type === "delta" && event.turnId === this.turnId && !this.replaced.has(event.draftId)) {
      const draft = this.drafts.get(event.draftId) ?? { kind: event.kind, text: "", told: 0 };
      this.drafts.set(event.draftId, draft);
      const added = event.text.slice(Math.max(0, draft.text.length - event.offset));
      const isLevel = draft.told === draft.text.length;
      draft.text += added;
      return this.openCalls.size > 0 ? [] : this.eventsFor(draft, isLevel ? added : undefined);
    }
    if (event.type === "discarded") for (const id of event.draftIds) this.drafts.delete(id);
    if (event.type !== "message") return [];
    const { turnId, role, blocks, parentCallId } = event.message;
    if (turnId !== this.turnId || parentCallId !== undefined || (role !== "assistant" && role !== "tool")) return [];
    const streamed = event.replacesDrafts.flatMap((id) => this.drafts.get(id) ?? []);
    for (const id of event.replacesDrafts) {
      this.replaced.add(id);
      this.drafts.delete(id);
    }
    const events = blocks.flatMap((block) => this.finish(block, streamed));
    const held = role === "tool" && this.openCalls.size === 0 ? [...this.drafts.values()] : [];
    return [...events, ...held.flatMap((draft) => this.eventsFor(draft))];
  }

  private finish(block: Block, streamed: Passage[]): TurnEvent[] {
    if (block.type === "file") return [];
    if (block.type === "tool_call" || block.type === "tool_result") {
      if (block.type === "tool_call") this.openCalls.add(block.id);
      else this.openCalls.delete(block.callId);
      this.lastKind = null;
      return [block];
    }
    const at = streamed.findIndex(({ kind }) => kind === block.type);
    const [draft = { kind: block.type, text: "", told: 0 }] = at === -1 ? [] : streamed.splice(at, 1);
    return this.eventsFor(block.text.startsWith(draft.text) ? { ...draft, text: block.text } : draft);
  }

  /** Give `rest` where it is at hand: cutting a string that has grown by pieces copies all of it. */
  private eventsFor(passage: Passage, rest = passage.text.slice(passage.told)): TurnEvent[] {
    if (rest === "") return [];
    const startsParagraph = passage.told === 0 && this.lastKind === passage.kind;
    passage.told += rest.length;
    this.lastKind = passage.kind;
    return [{ type: passage.kind, text: startsParagraph ? `\n\n${rest}` : rest }];
  }
}
