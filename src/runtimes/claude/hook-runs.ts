import { setTimeout as delay } from "node:timers/promises";
import type { SDKMessage } from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";

/**
 * Follows the user's PreToolUse hooks, which run beside ours. Ours must answer last, since the binary drops the rewrite
 * of a hook that finishes after a stricter answer.
 */
export class HookRuns {
  private readonly running = new Set<string>();
  /** These runs of this batch outlasted the wait. The value is the tool's name. */
  private readonly late = new Map<string, string>();
  /** So many of each tool's hooks run in the background, so no call waits for them. */
  private readonly inBackground = new Map<string, number>();
  /** A hook has rewritten a call of this batch. Its report does not say which. */
  hasRewritten = false;

  observe(message: SDKMessage): void {
    if (!("hook_event" in message) || message.hook_event !== "PreToolUse") return;
    if (message.subtype === "hook_started") this.running.add(message.hook_id);
    if (message.subtype !== "hook_response") return;
    this.running.delete(message.hook_id);
    // The binary has waited for a hook that ends before its batch does.
    const tool = this.late.get(message.hook_id);
    if (tool) this.inBackground.set(tool, Math.max(0, (this.inBackground.get(tool) ?? 0) - 1));
    this.hasRewritten ||= message.output.includes('"updatedInput"');
  }

  async settle(tool: string, signal: AbortSignal): Promise<void> {
    const deadline = Date.now() + limits.userHookWaitMs;
    // The report of a hook's start may come just after the call of ours.
    do await delay(limits.userHookPollMs, null, { signal });
    while (this.running.size > (this.inBackground.get(tool) ?? 0) && Date.now() < deadline);
    this.inBackground.set(tool, this.running.size);
    for (const id of this.running) this.late.set(id, tool);
    this.running.clear();
  }

  endBatch(): void {
    this.hasRewritten = false;
    this.late.clear();
  }
}
