import { parseRecord } from "./records.ts";

export const modeNotes = {
  on:
    "Plan mode is on. Change nothing. Only commands that read will run, such as cat, ls, rg, sed -n and git diff, " +
    "with plain options. When your plan is ready, present it with the tool ExitPlanMode.",
  off: "Plan mode is off. You may change files and run commands.",
};

/** Whether the model would take itself to be planning. A note that a summary has hidden counts as never given. */
export function isPlanning(lines: readonly string[]): boolean {
  for (const line of lines.toReversed()) {
    const record = line.includes("Plan mode is") || line.includes('"compacted"') ? parseRecord(line) : null;
    if (record?.type === "compacted") return false;
    const text = record?.payload.role === "developer" ? record.payload.content?.[0]?.text : undefined;
    const mode = /^Plan mode is (on|off)\. (Change|You may)/.exec(text ?? "")?.[1];
    if (mode) return mode === "on";
  }
  return false;
}
