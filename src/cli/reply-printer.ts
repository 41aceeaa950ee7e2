import type { ChatMessage } from "../chat/entry.ts";
import type { LiveEvent } from "../chat/event.ts";
import { textOf } from "../chat/message.ts";
import { printable, warn } from "./output.ts";
import { brief, describeCall, describeError } from "./wording.ts";

/** Prints the agent's text once, whether it came in pieces or whole, with its tool calls beside it on stderr. */
export class ReplyPrinter {
  private readonly printed = new Map<string, string>();
  private isMidLine = false;

  delta({ draftId, kind, offset, text }: Extract<LiveEvent, { type: "delta" }>): void {
    if (kind !== "text") return;
    const before = this.printed.get(draftId);
    if (before === undefined) this.endLine();
    const added = text.slice((before?.length ?? 0) - offset);
    this.printed.set(draftId, (before ?? "") + added);
    this.write(added);
  }

  message({ role, blocks, parentCallId }: ChatMessage, replacesDrafts: string[]): void {
    const indent = parentCallId ? "    " : "  ";
    if (role === "assistant" && !parentCallId) {
      const streamed = replacesDrafts.flatMap((id) => this.printed.get(id) ?? []).join("\n\n");
      if (!streamed) this.endLine();
      const text = textOf(blocks);
      if (text.startsWith(streamed)) this.write(text.slice(streamed.length));
    }
    if (role === "summary") this.note("The earlier conversation was summarised.");
    if (role === "clear") this.note("The model's context was cleared. The chat keeps its history.");
    if (role === "notice") this.note(textOf(blocks));
    for (const block of blocks) {
      if (block.type === "tool_call") this.note(`${indent}→ ${describeCall(block)}`);
      if (block.type === "tool_result" && block.isError)
        this.note(`${indent}✗ ${brief(describeError(textOf(block.content)))}`);
    }
  }

  /** A terminal cannot take back what it has printed, so it says that this no longer counts. */
  discard(draftIds: string[]): void {
    if (draftIds.some((id) => this.printed.has(id))) this.note("The reply above broke off, and is discarded.");
  }

  note(text: string): void {
    this.endLine();
    warn(text);
  }

  endLine(): void {
    if (this.isMidLine) this.write("\n");
  }

  private write(text: string): void {
    if (!text) return;
    process.stdout.write(printable(text));
    this.isMidLine = !text.endsWith("\n");
  }
}
