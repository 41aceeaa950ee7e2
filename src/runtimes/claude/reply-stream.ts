import { randomUUID } from "node:crypto";
import type { SDKPartialAssistantMessage } from "@anthropic-ai/claude-agent-sdk/core";
import type { SessionEvent } from "../runtime.ts";
import type { UsageTally } from "./usage.ts";

/** Reads the API's stream events of one turn, over all its requests. */
export class ReplyStream {
  private request = "";
  private hadOutput = false;
  private isMidReply = false;
  private hasCalls = false;

  constructor(private readonly usage: UsageTally) {}

  /** An earlier request of the turn gave output and this one has not, so asking again would show nothing twice. */
  get isBetweenReplies(): boolean {
    return this.hadOutput && !this.isMidReply;
  }

  read(event: SDKPartialAssistantMessage["event"], model: string): SessionEvent[] {
    switch (event.type) {
      case "message_start":
        this.request = randomUUID();
        this.hasCalls = false;
        return [{ type: "responding" }, this.usage.requestStarted(model, event.message.usage)];
      case "content_block_start":
        if (event.content_block.type !== "tool_use") return [];
        this.hasCalls = true;
        return this.output({ type: "calling" });
      case "content_block_delta": {
        const { delta } = event;
        const text = delta.type === "text_delta" ? delta.text : delta.type === "thinking_delta" ? delta.thinking : "";
        const kind = delta.type === "text_delta" ? "text" : "thinking";
        return text ? this.output({ type: "delta", block: `${this.request}:${event.index}`, kind, text }) : [];
      }
      case "message_delta":
        // Not at message_stop, which the binary also makes up for a reply that broke off.
        this.isMidReply = false;
        // The binary runs the calls whatever the stop reason says.
        if (!this.hasCalls) return [];
        return [this.usage.stepEnded(model, event.usage.output_tokens), { type: "stepped" }];
      default:
        return [];
    }
  }

  private output(event: SessionEvent): SessionEvent[] {
    this.hadOutput = this.isMidReply = true;
    return [event];
  }
}
