import type { Reason } from "../../chat/reasons.ts";
import type { ConversationRow, HostMessageRow } from "../../store/conversations.ts";
import { callsOf, type List } from "./list.ts";

/** The messages that were seen before, on any branch. The tip alone will do if `goesOnFrom` it. */
export type Known = ReadonlyMap<string, HostMessageRow>;
type Last = Pick<ConversationRow, "tip" | "isCutShort">;

/** How a list stands to the log. Its messages from `from` up to `promptAt` are to be added after `baseId`. */
export interface Comparison {
  /** Why it is not the last list with more at its end. */
  difference: Reason | null;
  baseId: string | null;
  from: number;
  /** The length of the list if it ends in results. */
  promptAt: number;
}

/** Tests for the usual case: the list holds the last one whole, and the log holds that. */
export function goesOnFrom(list: List, tip: HostMessageRow | undefined): boolean {
  return Boolean(tip?.entryId) && list.slice(0, -1).some(({ digest }) => digest === tip?.digest);
}

export function compare(list: List, last: Last, known: Known): Comparison {
  // The last message is what is asked, so it is sent even if the log holds it.
  const at = list.slice(0, -1).findLastIndex(({ digest }) => known.get(digest)?.entryId);
  const base = list[at];
  const from = base && callsOf(base.blocks).length > 0 ? at : at + 1;
  return {
    difference: differenceOf(list, last, known),
    baseId: (base && known.get(base.digest)?.entryId) ?? null,
    from,
    promptAt: Math.max(from, list.findLastIndex(({ role }) => role !== "user") + 1),
  };
}

function differenceOf(list: List, { tip, isCutShort }: Last, known: Known): Reason | null {
  const positions = new Map(list.map(({ digest }, position) => [digest, position]));
  const missing: HostMessageRow[] = [];
  for (let row = known.get(tip ?? ""); row && !positions.has(row.digest); row = known.get(row.parent ?? "")) {
    missing.push(row);
  }
  const first = missing.at(-1);
  // Hosts keep all, some or none of a reply that broke off. The break is the cause then, and not the host.
  if (!first || (isCutShort && missing.length === 1)) return null;

  const shared = (positions.get(first.parent ?? "") ?? -1) + 1;
  const added = list.slice(shared);
  if (added.length === 0) return "history_rolled_back";
  if (first.role === "assistant") return "assistant_rewritten";
  // A new prompt in the place of one turn is an edit of that turn's. In the place of several, it follows a rollback.
  const dropsTurns = shared > 0 && missing.filter(({ role }) => role === "user").length > 1;
  return dropsTurns && added.every(({ role }) => role === "user") ? "history_rolled_back" : "sent_stream_diverged";
}
