import { digest } from "../../base/digest.ts";
import type { ToolCallBlock } from "../../chat/message.ts";
import { fieldsIn, stringIn } from "./fields.ts";
import { wholeEntry } from "./spool.ts";
import type { SourceEntry, Subagent } from "./transcript.ts";

/** A teammate gets its prompt inside a tag. */
export function digestOfPrompt(prompt: string): string {
  return digest(prompt.replace(/^<teammate-message[^>]*>|<\/teammate-message>$/g, "").trim());
}

/** Puts each subagent's entries right after the tool call that started it. */
export class SubagentMerger {
  private readonly waiting: Map<string, Subagent>;

  /** Of two with one id, the first counts. */
  constructor(subagents: readonly Subagent[]) {
    this.waiting = new Map();
    for (const subagent of subagents) if (!this.waiting.has(subagent.id)) this.waiting.set(subagent.id, subagent);
  }

  async *merge(entries: readonly SourceEntry[]): AsyncGenerator<SourceEntry> {
    const named = new Map<string, string>();
    for (const { startedAgent, message } of entries) {
      const [result] = message?.blocks ?? [];
      if (startedAgent && result?.type === "tool_result") named.set(result.callId, startedAgent);
    }
    for (const entry of entries) {
      yield entry;
      const mayStart = this.waiting.size > 0 && entry.message?.blocks.some(({ type }) => type === "tool_call");
      for (const call of mayStart ? (wholeEntry(entry).message?.blocks ?? []) : []) {
        if (call.type !== "tool_call") continue;
        const subagent = this.waiting.get(named.get(call.id) ?? "") ?? this.findByPrompt(call);
        if (subagent) yield* this.unfold(subagent, call.id);
      }
    }
  }

  /** Yields the subagents that no call started, such as the warm-ups of old versions. They are kept, and not shown. */
  async *rest(): AsyncGenerator<SourceEntry> {
    for (const subagent of this.waiting.values()) yield* this.unfold(subagent, undefined);
  }

  /** A call that was interrupted has no result to name its subagent, and old versions never named one. */
  private findByPrompt(call: ToolCallBlock): Subagent | undefined {
    const prompt = /^(Task|Agent|task|invoke_agent)$/.test(call.name)
      ? stringIn(fieldsIn(call.input).prompt)
      : undefined;
    if (!prompt) return undefined;
    const sought = digestOfPrompt(prompt);
    return [...this.waiting.values()].find(({ promptDigest }) => promptDigest === sought);
  }

  private async *unfold(subagent: Subagent, callId: string | undefined): AsyncGenerator<SourceEntry> {
    const { id } = subagent;
    this.waiting.delete(id);
    for await (const entry of this.merge(await subagent.read())) {
      // One that already has an agent is from a subagent of this one.
      if (entry.agent) yield entry;
      else {
        const role = entry.message?.role;
        const message = callId !== undefined && (role === "assistant" || role === "tool") ? entry.message : undefined;
        yield {
          ...entry,
          key: `${encodeURIComponent(id.toWellFormed())}/${entry.key}`,
          message,
          stops: false,
          agent: { id, callId },
        };
      }
    }
  }
}
