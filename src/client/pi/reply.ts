import { messageOf } from "../../base/errors.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import type { Usage } from "../../chat/turn.ts";
import type { HostReply } from "../../library/host/types.ts";
import type { TurnEvent } from "../../library/turn-events.ts";
import type { PiBlock, PiEvent, PiReply } from "./pi-api.ts";

export const providerName = "throughline";

const nothing = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** Builds pi's message from a call's events, and tells pi of each step. */
export class ReplyWriter {
  readonly message: PiReply;
  private open: Exclude<PiBlock, { type: "toolCall" }> | undefined;

  constructor(
    model: string,
    private readonly emit: (event: PiEvent) => void,
  ) {
    this.message = {
      role: "assistant",
      content: [],
      api: providerName,
      provider: providerName,
      model,
      usage: { ...nothing, totalTokens: 0, cost: { ...nothing, total: 0 } },
      stopReason: "stop",
      timestamp: Date.now(),
    };
    emit({ type: "start", partial: this.message });
  }

  add(event: TurnEvent): void {
    if (event.type === "tool_result") return;
    if (event.type !== this.open?.type) this.closeBlock();
    if (event.type === "tool_call") this.addCall(event);
    else this.addWords(event);
  }

  private addWords(event: Extract<TurnEvent, { text: string }>): void {
    if (!this.open) {
      this.open = event.type === "text" ? { type: "text", text: "" } : { type: "thinking", thinking: "" };
      this.message.content.push(this.open);
      this.tell(`${event.type}_start`);
    }
    if (this.open.type === "text") this.open.text += event.text;
    else this.open.thinking += event.text;
    this.tell(`${event.type}_delta`, { delta: event.text });
  }

  finish({ status, error, usage }: HostReply, signal?: AbortSignal): PiReply {
    const { message } = this;
    message.usage = usageOf(usage);
    if (status !== "done" && status !== "tool_calls")
      return this.fail(error ? `${error.detail} ${error.remedy}` : "The turn was stopped in Throughline.", signal);
    this.closeBlock();
    message.stopReason = status === "done" ? "stop" : "toolUse";
    this.emit({ type: "done", reason: message.stopReason, message });
    return message;
  }

  fail(error: unknown, signal?: AbortSignal): PiReply {
    const { message } = this;
    message.stopReason = signal?.aborted ? "aborted" : "error";
    message.errorMessage = signal?.aborted ? "Request was aborted" : messageOf(error);
    this.emit({ type: "error", reason: message.stopReason, error: message });
    return message;
  }

  private addCall({ id, name, input }: ToolCallBlock): void {
    const given: Record<string, unknown> = { ...Object(input) };
    const unparsed = Object.entries(given).filter(([, value]) => typeof value === "string" && /^\s*[[{]/.test(value));
    const toolCall: PiBlock = { type: "toolCall", id, name, arguments: given };
    if (unparsed.length > 0) toolCall.unparsed = Object.fromEntries(unparsed);
    this.message.content.push(toolCall);
    this.tell("toolcall_start");
    this.tell("toolcall_delta", { delta: JSON.stringify(given) });
    this.tell("toolcall_end", { toolCall });
  }

  private closeBlock(): void {
    const { open } = this;
    if (open) this.tell(`${open.type}_end`, { content: open.type === "text" ? open.text : open.thinking });
    this.open = undefined;
  }

  private tell(type: string, fields: object = {}): void {
    this.emit({ type, contentIndex: this.message.content.length - 1, partial: this.message, ...fields });
  }
}

/**
 * Throughline prices a call as a whole, and pi adds up only the totals. pi takes the input for the history's size, and
 * would compact for the sum of a request and its retry, so no more is reported than the last request held.
 */
function usageOf(usage: Usage): PiReply["usage"] {
  const { contextTokens, outputTokens: output } = usage;
  const input = Math.min(usage.inputTokens, contextTokens);
  const cacheWrite = Math.min(usage.cacheWriteTokens, contextTokens - input);
  const cacheRead = Math.min(usage.cacheReadTokens, contextTokens - input - cacheWrite);
  const cost = { ...nothing, total: usage.estimatedCostUsd ?? 0 };
  return { input, output, cacheRead, cacheWrite, totalTokens: input + output + cacheRead + cacheWrite, cost };
}
