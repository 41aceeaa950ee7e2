import { type BranchReader, belongsToSubagent, type Entry } from "../../chat/entry.ts";
import { type ContextQuery, readContext, searchBranch } from "../../continuity/branch.ts";
import { runtimeId } from "./records.ts";
import { freshStart, type History, isClaudeModel, isForeignSummary, startsAfresh } from "./render.ts";

/** Reads the part of a branch that a transcript is written from. */
export async function readHistory(branch: BranchReader, contextTokens = 0): Promise<History> {
  const query: ContextQuery = {
    contextTokens,
    isTarget: isClaudeModel,
    needsRecord: ({ runtime, recordBytes }, keptBy) =>
      runtime === runtimeId && (!keptBy || !isForeignSummary(keptBy) || recordBytes === freshStart.json.length),
    needsSubagent: () => true,
    keeps: (entry) => !belongsToSubagent(entry) || entry.native?.runtime === runtimeId || isForeignSummary(entry),
    startsAt: startsAfresh,
  };
  const context = await readContext(branch, query);
  const summaries = context.entries.filter((entry) => entry.message?.role === "summary" && !belongsToSubagent(entry));
  // The binary's boundary comes before its summary, and names records of the context before that, which it links in
  // again when it resumes. A summary among the kept entries decides which ids their tool calls get.
  const needsEarlier = summaries.length > 1 || summaries[0]?.native?.runtime === runtimeId;
  const earlierId = needsEarlier && !context.isCut && context.entries[0]?.parentId;
  const entries = [...(earlierId ? (await readContext(branch, query, earlierId)).entries : []), ...context.entries];
  return { ...context, entries, earlierSummaryId: () => findSummaryBefore(branch, entries) };
}

async function findSummaryBefore(branch: BranchReader, entries: readonly Entry[]): Promise<string | null> {
  const fromId = entries[0]?.parentId;
  if (!fromId || entries.some(startsAfresh)) return null;
  const earlier = searchBranch(branch, {
    fromId,
    reads: ({ runtime, messageBytes, recordBytes }) =>
      runtime === runtimeId ? recordBytes === freshStart.json.length : messageBytes > 0,
    needsRecord: ({ runtime }) => runtime === runtimeId,
  });
  for await (const entry of earlier) {
    if (startsAfresh(entry)) break;
    if (isForeignSummary(entry)) return entry.id;
  }
  return null;
}
