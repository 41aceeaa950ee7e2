import { type Edit, noFile, type ShadowRepository, type Version } from "./shadow.ts";

export interface Merged<T> {
  result: T;
  /** Both sides changed the same part, which is now as the edit would have it. */
  hasConflict: boolean;
}

/** Lines that take the place of those from `start` up to `end`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

export function reversed<T extends Edit>(edits: readonly T[]): T[] {
  return edits.toReversed().map((edit) => ({ ...edit, before: edit.after, after: edit.before }));
}

/** Returns the edits of each file, in order. Those with nobody else's change in between become one. */
export function byFile<T extends Edit & { isSure: boolean }>(edits: readonly T[]): Map<string, T[]> {
  const files = new Map<string, T[]>();
  for (const edit of edits) {
    const own = files.get(edit.path) ?? [];
    const last = own.at(-1)?.after === edit.before ? own.pop() : undefined;
    const joined = last ? { ...edit, before: last.before, isSure: last.isSure && edit.isSure } : edit;
    if (joined.before !== joined.after) own.push(joined);
    files.set(edit.path, own);
  }
  return new Map([...files].filter(([, own]) => own.length > 0));
}

/** Makes one file's edits in a version that others may have changed too, and keeps their changes. */
export async function applyEdits(
  shadow: ShadowRepository,
  version: Version,
  edits: readonly Edit[],
): Promise<Merged<Version>> {
  let merged = { result: version, hasConflict: false };
  for (const edit of edits) {
    const next = await applyEdit(shadow, merged.result, edit);
    merged = { result: next.result, hasConflict: merged.hasConflict || next.hasConflict };
  }
  return merged;
}

async function applyEdit(
  shadow: ShadowRepository,
  version: Version,
  { before, after }: Edit,
): Promise<Merged<Version>> {
  if (version === before || version === after) return { result: after, hasConflict: false };
  const overwritten = { result: after, hasConflict: true };
  if ([version, before, after].some((each) => each === noFile || each.startsWith("12"))) return overwritten;
  const [[ownMode, own = ""], [oldMode, base = ""], [newMode, wanted = ""]] = [
    version.split(" "),
    before.split(" "),
    after.split(" "),
  ];
  const mode = ownMode === oldMode ? newMode : ownMode;
  if (own === base || own === wanted) return { result: `${mode} ${wanted}`, hasConflict: false };
  if (base === wanted) return { result: `${mode} ${own}`, hasConflict: false };

  const [baseLines, ownLines, wantedLines] = await Promise.all([base, own, wanted].map((id) => linesOf(shadow, id)));
  if (!baseLines || !ownLines || !wantedLines) return overwritten;
  const [kept, made] = await Promise.all([
    hunksOf(shadow, base, own, ownLines),
    hunksOf(shadow, base, wanted, wantedLines),
  ]);
  const { result, hasConflict } = mergeHunks(baseLines, kept, made);
  const id = await shadow.trees.line(["hash-object", "-w", "--stdin"], { input: Buffer.from(result, "latin1") });
  return { result: `${mode} ${id}`, hasConflict };
}

/** Unlike `git merge-file`, it takes changes to neighbouring lines, as when two writers append to one file. */
function mergeHunks(base: string[], kept: Hunk[], made: Hunk[]): Merged<string> {
  const isSamePlace = (a: Hunk, b: Hunk): boolean => a.start === b.start && a.end === b.end;
  const hunks = [...made];
  let hasConflict = false;
  for (const hunk of kept) {
    const rival = made.find((each) => isSamePlace(hunk, each) || (hunk.start < each.end && each.start < hunk.end));
    if (!rival) hunks.push(hunk);
    else hasConflict ||= !isSamePlace(hunk, rival) || hunk.lines.join("") !== rival.lines.join("");
  }
  const parts: string[][] = [];
  let next = 0;
  for (const { start, end, lines } of hunks.sort((a, b) => a.start - b.start || a.end - b.end)) {
    parts.push(base.slice(next, start), lines);
    next = end;
  }
  const lines = [...parts.flat(), ...base.slice(next)];
  // A line that had no break at the end of one side may now have others after it.
  const lineBreak = lines.some((line) => line.endsWith("\r\n")) ? "\r\n" : "\n";
  const ended = lines.map((line, at) => (at === lines.length - 1 || line.endsWith("\n") ? line : line + lineBreak));
  return { result: ended.join(""), hasConflict };
}

/** Reads the lines as Latin-1 and with their breaks, so that every byte survives. Returns null for a binary file. */
export async function linesOf(shadow: ShadowRepository, id: string): Promise<string[] | null> {
  const { output, isCut, code } = await shadow.trees.attempt(["cat-file", "blob", id]);
  return isCut || code !== 0 || output.includes(0) ? null : (output.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? []);
}

async function hunksOf(shadow: ShadowRepository, from: string, to: string, lines: string[]): Promise<Hunk[]> {
  const git = shadow.trees.with({ GIT_DIFF_OPTS: undefined });
  const output = await git.run(["diff", "--no-ext-diff", "--no-color", "--text", "--unified=0", from, to]);
  const rangeOf = (line = "", count = "1"): [number, number] =>
    count === "0" ? [Number(line), Number(line)] : [Number(line) - 1, Number(line) - 1 + Number(count)];
  const headers = output.toString("latin1").matchAll(/\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/g);
  return [...headers].map(([, oldLine, oldCount, newLine, newCount]) => {
    const [start, end] = rangeOf(oldLine, oldCount);
    return { start, end, lines: lines.slice(...rangeOf(newLine, newCount)) };
  });
}
