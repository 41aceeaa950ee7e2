import { limits } from "../../src/chat/limits.ts";
import { type Call, troubleOf, unwrapCalls } from "../../src/wording/tool-calls.ts";
import { type Item, type ToolItem, toolsIn } from "./transcript.ts";

/** Tool calls that follow each other, with the thinking and the notes between them. */
export interface Run {
  kind: "run";
  key: string;
  items: Item[];
  /** These are what the items did, with a script's steps in the place of the script. */
  calls: ToolItem[];
  /** These calls stay in view while the run is folded. */
  failures: ToolItem[];
  opensFailures: boolean;
}

/** The user answered these, so they read as a part of the conversation. */
const ASKING_TOOLS = ["AskUserQuestion", "ExitPlanMode"];

/** A settled turn has ended, and may also fold its running commentary. */
export function fold(items: Item[], isSettled: boolean): (Item | Run)[] {
  const remarks = isSettled ? foldedRemarks(items) : new Set();
  const checklist = items.findLast(({ kind }) => kind === "todos");
  const parts: (Item | Run)[] = [];
  let run: Run | undefined;
  for (const item of items) {
    // The present checklist follows the run that changed it, and does not cut that in two.
    if (item === checklist) parts.push(item);
    else if (isWork(item) || remarks.has(item)) {
      if (!run) {
        run = { kind: "run", key: `run:${item.key}`, items: [], calls: [], failures: [], opensFailures: false };
        parts.push(run);
      }
      run.items.push(item);
    } else {
      parts.push(item);
      run = undefined;
    }
  }
  const runs = parts.filter((part) => part.kind === "run");
  for (const each of runs) each.calls = unwrapCalls(toolsIn(each.items), ({ steps }) => toolsIn(steps));
  const failures = runs.flatMap(({ calls }) => calls.filter(troubleOf));
  const shown = new Set(failures.slice(-limits.turnFailures));
  for (const each of runs) {
    each.failures = each.calls.filter((call) => shown.has(call));
    each.opensFailures = failures.length <= limits.openFailures;
  }
  return parts;
}

export function isWork(item: Item): boolean {
  if (item.kind === "tool") return !ASKING_TOOLS.includes(item.call.name);
  if (item.kind === "note") return item.role === "context" || webSearchesIn([item]).length > 0;
  return item.kind === "thinking" || item.kind === "todos";
}

/** Codex's searches of the web are imported as notices. */
export function webSearchesIn(items: Item[]): Call[] {
  return items
    .filter((item) => item.kind === "note" && item.role === "notice" && item.text.startsWith("Searched the web: "))
    .map(() => ({ call: { name: "WebSearch", input: {} }, result: { content: [], isError: false } }));
}

/**
 * A remark is a reply or a notice that more calls follow. A few stay in view. Of many, only those stay that are long enough to
 * report something, or that answer the user.
 */
function foldedRemarks(items: Item[]): Set<Item> {
  const remarks: Extract<Item, { kind: "reply" | "note" }>[] = [];
  let unfollowed: typeof remarks = [];
  let answersUser = false;
  for (const item of items) {
    if (item.kind === "reply" && !answersUser) unfollowed.push(item);
    if (item.kind === "note" && item.role === "notice" && !isWork(item)) unfollowed.push(item);
    if (item.kind === "tool" && isWork(item)) remarks.push(...unfollowed);
    if (item.kind === "tool" || item.kind === "prompt") unfollowed = [];
    if (item.kind === "prompt" || item.kind === "reply") answersUser = item.kind === "prompt" && item !== items[0];
  }
  if (remarks.length <= limits.turnRemarks) return new Set();
  const reports = remarks
    .filter(({ text }) => text.length > limits.remarkChars)
    .sort((a, b) => b.text.length - a.text.length)
    .slice(0, limits.turnReports);
  return new Set(remarks.filter((remark) => !reports.includes(remark)));
}
