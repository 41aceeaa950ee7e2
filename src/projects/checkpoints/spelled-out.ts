import { basename } from "node:path";
import { readEntriesOfTurn } from "../../store/entries.ts";
import type { Database } from "../../store/schema/tables.ts";
import { toRaw } from "../git/raw-paths.ts";
import { linesOf } from "./merge.ts";
import { type Edit, noFile, type ShadowRepository, type Version } from "./shadow.ts";

/**
 * Tells whether a turn's own calls spell out a change that its snapshots leave in doubt, as all of format 8 do: they
 * name the file, and hold every line that it gained.
 */
export function spelledOutFinder(
  db: Database,
  shadow: ShadowRepository,
): (turnId: string, edit: Edit) => Promise<boolean> {
  const callsByTurn = new Map<string, string[]>();
  return async (turnId, { path, before, after }) => {
    if (!callsByTurn.has(turnId)) callsByTurn.set(turnId, await readCalls(db, turnId));
    const name = basename(path);
    const text = (callsByTurn.get(turnId) ?? []).filter((call) => call.includes(name)).join("\n");
    if (text === "") return false;
    const [earlier, later] = await Promise.all([trimmedLines(shadow, before), trimmedLines(shadow, after)]);
    if (!earlier || !later) return false;
    const gained = without(later, earlier);
    const changed = gained.length > 0 ? gained : without(earlier, later);
    return changed.length > 0 && changed.every((line) => text.includes(line));
  };
}

/** Returns the input of each call that succeeded, as raw text. */
async function readCalls(db: Database, turnId: string): Promise<string[]> {
  const blocks = (await readEntriesOfTurn(db, turnId)).flatMap(({ message }) => message?.blocks ?? []);
  const done = new Set(blocks.flatMap((block) => (block.type === "tool_result" && !block.isError ? block.callId : [])));
  return blocks.flatMap((block) =>
    block.type === "tool_call" && done.has(block.id) ? toRaw(textIn(block.input)) : [],
  );
}

function textIn(value: unknown): string {
  return typeof value === "object" && value ? Object.values(value).map(textIn).join("\n") : String(value);
}

async function trimmedLines(shadow: ShadowRepository, version: Version): Promise<string[] | undefined> {
  if (version === noFile) return [];
  const lines = await linesOf(shadow, version.slice(version.indexOf(" ") + 1));
  return lines?.map((line) => line.trim()).filter(Boolean);
}

/** A line that occurs more often than before counts too. */
function without(lines: string[], others: string[]): string[] {
  const counts = new Map<string, number>();
  for (const line of others) counts.set(line, (counts.get(line) ?? 0) + 1);
  return lines.filter((line) => {
    const count = counts.get(line) ?? 0;
    counts.set(line, count - 1);
    return count <= 0;
  });
}
