import type { FileChange } from "../../src/chat/changes.ts";
import { asOurCall } from "../../src/wording/other-tools.ts";
import { type Call, kindOfCall, patchOf, pathsOf, troubleOf } from "../../src/wording/tool-calls.ts";
import { listField, textField } from "../../src/wording/tool-input.ts";
import type { Item } from "../conversation/transcript.ts";
import { compare, linesOf } from "../tools/files.tsx";
import { relativeTo } from "../tools/view.ts";

export type CountedFile = Pick<FileChange, "path" | "lines">;

/** This adds up the edits that succeeded, those of subagents included. What a command changed is not known. */
export function changesOfCalls(items: Item[], folder: string): CountedFile[] {
  const totals = new Map<string, { added: number; removed: number }>();
  for (const [written, added, removed] of editsIn(items).flatMap(countsOf)) {
    const path = relativeTo(folder, written);
    const total = totals.get(path) ?? { added: 0, removed: 0 };
    totals.set(path, { added: total.added + added, removed: total.removed + removed });
  }
  return [...totals].map(([path, lines]) => ({ path, lines }));
}

function editsIn(items: Item[]): Call["call"][] {
  return items.flatMap((item) => {
    if (item.kind !== "tool") return [];
    if (item.steps.length > 0) return editsIn(item.steps);
    return kindOfCall(item.call) === "edit" && item.result && !troubleOf(item) ? asOurCall(item.call) : [];
  });
}

function countsOf(call: Call["call"]): [path: string, added: number, removed: number][] {
  const patches = patchOf(call).split(/^\*\*\* (?:Add|Update|Delete) File: .+$/m);
  return pathsOf(call).map((path, index) => {
    const patch = patches[index + 1];
    if (patch !== undefined) return [path, patch.match(/^\+/gm)?.length ?? 0, patch.match(/^-/gm)?.length ?? 0];
    const changes = [call.input, ...listField(call.input, "edits")].flatMap((edit) => {
      const after = textField(edit, "new_string") || textField(edit, "content").replace(/\n$/, "");
      return compare(linesOf(textField(edit, "old_string")), linesOf(after));
    });
    const count = (side: "added" | "removed"): number =>
      changes.reduce((sum, it) => sum + (it[side] ? it.count : 0), 0);
    return [path, count("added"), count("removed")];
  });
}
