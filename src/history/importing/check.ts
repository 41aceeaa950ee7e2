import { type Check, type Counts, countKinds, noCounts } from "../../chat/import.ts";
import { promptTokensOf } from "../../chat/pricing.ts";
import type { SourceBranch, SourceEntry } from "../reading/transcript.ts";

/** Counts what a chat shows, from its entries in the order in which they are stored. */
export class Shown {
  private readonly counts = { ...noCounts };
  private readonly branchOfKey = new Map<string, SourceBranch>();
  private readonly branchesOfCall = new Map<string, Set<SourceBranch>>();
  /** The ids of the results that no call precedes on their branch. */
  private readonly strays: string[] = [];

  add({ key, message, usage }: SourceEntry, branch: SourceBranch): void {
    const { counts, branchesOfCall } = this;
    this.branchOfKey.set(key, branch);
    if (usage) counts.tokens += promptTokensOf(usage.tokens) + usage.tokens.outputTokens;
    if (message?.role === "user") counts.prompts += 1;
    for (const block of message?.blocks ?? []) {
      if (block.type === "text" && message?.role === "assistant") counts.replies += 1;
      if (block.type === "tool_call") {
        counts.calls += 1;
        branchesOfCall.set(block.id, (branchesOfCall.get(block.id) ?? new Set()).add(branch));
      }
      if (block.type !== "tool_result") continue;
      if (this.followsCall(block.callId, branch)) counts.results += 1;
      else this.strays.push(block.callId);
    }
  }

  /** Compares with the counts of each of the chat's files. */
  check(files: readonly Counts[]): Check {
    // A result whose call is in no record is shown by itself. One that was parted from its call is as good as lost.
    const alone = this.strays.filter((id) => !this.branchesOfCall.has(id)).length;
    const shown = { ...this.counts, results: this.counts.results + alone };
    const [counted, missing] = [{ ...noCounts }, { ...noCounts }];
    for (const kind of countKinds) {
      counted[kind] = files.reduce((sum, counts) => sum + counts[kind], 0);
      missing[kind] = Math.max(0, counted[kind] - shown[kind]);
    }
    return { counted, missing };
  }

  private followsCall(callId: string, start: SourceBranch): boolean {
    const holders = this.branchesOfCall.get(callId);
    let branch: SourceBranch | undefined = start;
    while (branch && !holders?.has(branch)) branch = branch.after ? this.branchOfKey.get(branch.after.key) : undefined;
    return branch !== undefined;
  }
}
