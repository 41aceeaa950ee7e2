import { EventEmitter, once } from "node:events";
import type { SDKMessage } from "@anthropic-ai/claude-agent-sdk/core";
import type { NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";

/** The binary starts a tool while the reply still streams, and mirrors the reply later. This tells when both are over. */
export class WholeReply {
  private readonly news = new EventEmitter().setMaxListeners(0);
  private readonly recorded = new Set<string>();
  private announced: string[] = [];
  private state: "streaming" | "whole" | "broken" = "whole";

  hear(message: SDKMessage): void {
    if (message.type === "result") {
      this.announced = [];
      this.recorded.clear();
    } else if (message.type === "assistant" && !message.parent_tool_use_id) {
      for (const block of message.message.content) if (block.type === "tool_use") this.announced.push(block.id);
    } else if (message.type === "stream_event" && !message.parent_tool_use_id) {
      const { type } = message.event;
      if (type === "message_start") [this.state, this.announced] = ["streaming", []];
      if (type === "message_delta") this.state = "whole";
      // The binary makes this one up when the stream breaks off, and then waits for the tools that it has started.
      if (type === "message_stop" && this.state === "streaming") this.state = "broken";
      this.news.emit("changed");
    }
  }

  noteRecorded(entries: readonly NewEntry[]): void {
    for (const block of entries.flatMap(({ message }) => message?.blocks ?? []))
      if (block.type === "tool_call") this.recorded.add(block.id);
    this.news.emit("changed");
  }

  /** Rejects if the reply that holds this call broke off, or if its records never come, as on a full disk. */
  async waitFor(callId: string, signal: AbortSignal): Promise<void> {
    while (this.state === "streaming") await once(this.news, "changed", { signal });
    if (this.state === "broken") throw new Error("The reply broke off, so this call was not run.");
    const giveUp = AbortSignal.any([signal, AbortSignal.timeout(limits.firstEventMs)]);
    while (![callId, ...this.announced].every((id) => this.recorded.has(id)))
      await once(this.news, "changed", { signal: giveUp });
  }
}
