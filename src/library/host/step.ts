import deferred from "p-defer";
import type { ChatMessage } from "../../chat/entry.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import type { Emit } from "../stream.ts";
import type { TurnEvent } from "../turn-events.ts";
import type { Call } from "./call.ts";
import type { ReplyBlock } from "./types.ts";

/** The part of a turn that one call of the host gets: up to the model's calls of the host's tools, or to the end. */
export class Step {
  readonly content: ReplyBlock[] = [];
  /** Resolves when the agent waits for the host, or the turn has ended. */
  readonly over = deferred<void>();
  /** The first entry of the model's first reply, and of its last. They differ if the agent ran tools of its own. */
  firstEntryId: string | undefined;
  lastEntryId: string | undefined;
  hasSummarised = false;
  private isMidReply = false;
  /** The agent has called a tool since its last words. The host is not told, so a blank line keeps them apart. */
  private hasPaused = false;
  /** Calls of the host's tools. They are told only at the step's end, when it is sure that the agent waits for them. */
  private calls: ToolCallBlock[] = [];

  constructor(
    readonly call: Call,
    private readonly emit: Emit,
  ) {}

  get hasCalls(): boolean {
    return this.calls.length > 0;
  }

  awaits(callId: string): boolean {
    return this.calls.some(({ id }) => id === callId);
  }

  noteMessage({ id, role }: ChatMessage): void {
    if (role === "assistant" && !this.isMidReply) this.lastEntryId = id;
    if (role === "summary") this.hasSummarised = true;
    this.firstEntryId ??= this.lastEntryId;
    this.isMidReply = role === "assistant";
  }

  add(event: TurnEvent): void {
    if (event.type === "tool_call") {
      if (this.call.tools.some(({ name }) => name === event.name)) this.calls.push(event);
    } else if (event.type === "tool_result") {
      // The runtime has answered it itself, as when its arguments were no JSON.
      this.calls = this.calls.filter(({ id }) => id !== event.callId);
    } else {
      const isApart = this.hasPaused && this.content.at(-1)?.type === event.type;
      this.emitBlock(isApart ? { ...event, text: `\n\n${event.text}` } : event);
    }
    this.hasPaused = event.type === "tool_call" || event.type === "tool_result";
  }

  emitCalls(): void {
    for (const call of this.calls) this.emitBlock(call);
  }

  private emitBlock(block: ReplyBlock): void {
    const last = this.content.at(-1);
    if (block.type !== "tool_call" && last?.type === block.type) last.text += block.text;
    else this.content.push({ ...block });
    this.emit(block);
  }
}
