import type { SDKMessage, SDKResultMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";

/** Tells whether output belongs to our prompt, to a turn that the agent started itself, or to neither. */
export class Attribution {
  private promptIds: string[] = [];
  private promptStarted = false;
  private trusted = false;
  private held: SDKMessage[] = [];
  private heldBytes = 0;

  expect(promptId: string | null): void {
    this.promptIds = promptId === null ? [] : [promptId];
    this.promptStarted = false;
  }

  alsoExpect(promptId: string): void {
    this.promptIds.push(promptId);
  }

  /** The binary has taken this command from its queue. */
  commandStarted(id: string): void {
    this.promptStarted ||= this.promptIds.includes(id);
  }

  /** The binary has begun a turn. Unless that was for our prompt, it is the agent's own and needs no match. */
  turnStarted(): void {
    this.trusted ||= !this.promptStarted;
  }

  /** Gives the output that may now be used, which is none until some of it has named our prompt. */
  admit(message: SDKMessage): SDKMessage[] | "overflow" {
    this.trusted ||= this.isNamedBy(message);
    this.held.push(message);
    if (this.trusted) return this.held.splice(0);
    this.heldBytes += Buffer.byteLength(JSON.stringify(message));
    return this.held.length > limits.heldEvents || this.heldBytes > limits.heldBytes ? "overflow" : [];
  }

  /** Tells whose turn a result ends. An error that names no prompt came before the binary had read ours. */
  turnEnded(result: SDKResultMessage): "ours" | "earlier" | "stranger" {
    this.trusted = false;
    this.held = [];
    this.heldBytes = 0;
    if (this.promptIds.length === 0 || this.isNamedBy(result)) return "ours";
    if (result.origin && result.origin.kind !== "human") return "earlier";
    return result.is_error && !result.user_message_uuid ? "ours" : "stranger";
  }

  private isNamedBy(message: SDKMessage): boolean {
    const all = "user_message_uuids" in message ? (message.user_message_uuids ?? []) : [];
    const first = "user_message_uuid" in message ? message.user_message_uuid : undefined;
    return [first, ...all].some((id) => id !== undefined && this.promptIds.includes(id));
  }
}
