import { digest } from "../../base/digest.ts";
import { sortKeys } from "../../base/sort-keys.ts";
import { limits } from "../../chat/limits.ts";
import type { Block, ToolCallBlock } from "../../chat/message.ts";

/**
 * Tells a loop from a long turn. A step repeats if the turn has had the same calls with the same results twice before,
 * so a cycle of any length counts, and neither polling whose results change nor reading files a second time does.
 */
export class RepeatCounter {
  private readonly timesSeen = new Map<string, number>();
  private inRow = 0;

  get isLoop(): boolean {
    return this.inRow >= limits.repeatedSteps;
  }

  addStep(calls: readonly Pick<ToolCallBlock, "name" | "input">[], results: readonly Block[]): void {
    const step = digest(
      calls.map(({ name, input }) => [name, sortKeys(input)]),
      results.map((block) => (block.type === "tool_result" ? block.content : block)),
    );
    const times = this.timesSeen.get(step) ?? 0;
    this.timesSeen.set(step, times + 1);
    this.inRow = times >= 2 ? this.inRow + 1 : 0;
  }

  /** A prompt from the user may break the loop, so the model gets its steps again. */
  forgive(): void {
    this.inRow = 0;
  }
}
