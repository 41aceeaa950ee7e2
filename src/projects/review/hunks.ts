import { decodeText } from "../../text/decoding.ts";

/**
 * Takes one hunk of a patch out of a file. The patch only says which lines, since its text is decoded: the bytes come
 * from the two sides, whose lines are Latin-1 with their breaks. Returns null if the hunk does not describe them.
 */
export function withoutHunk(oldLines: string[], newLines: string[], hunk: string): string | null {
  const [header = "", ...rows] = hunk.replace(/\n$/, "").split("\n");
  const [, oldStart, oldCount, newStart, newCount] = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/.exec(header) ?? [];
  // An empty range is named by the line before it.
  const indexOf = (start = "", count = "1"): number => Number(start) - (count === "0" ? 0 : 1);
  const start = indexOf(newStart, newCount);
  let [oldAt, newAt] = [indexOf(oldStart, oldCount), start];
  const made: { line: string; isBack: boolean }[] = [];
  /** Where git converts line breaks, the file on disk may have others than a checkout would. */
  let ownBreak: string | undefined;
  for (const row of rows.filter((each) => !each.startsWith("\\"))) {
    const [old, own] = [row[0] === "+" ? null : oldLines[oldAt++], row[0] === "-" ? null : newLines[newAt++]];
    if ([old, own].some((line) => line !== null && !isShownAs(line, row.slice(1)))) return null;
    if (old && own && old !== own) ownBreak = /\r?\n$/.exec(own)?.[0];
    if (old) made.push({ line: own ?? old, isBack: !own });
  }
  const lines = made.map(({ line, isBack }) => (isBack && ownBreak ? line.replace(/\r?\n$/, ownBreak) : line));
  return [...newLines.slice(0, start), ...lines, ...newLines.slice(newAt)].join("");
}

export function hunksOf(patch: string): string[] {
  return patch.split(/(?<=\n)(?=@@ )/).filter(Boolean);
}

function isShownAs(line: string | undefined, text: string): boolean {
  const plain = (each: string): string => each.replace(/[\r\n]+$/, "");
  // A sign comes first, as in a patch, so that a BOM stays text.
  return line !== undefined && plain(decodeText(Buffer.from(` ${line}`, "latin1"))) === plain(` ${text}`);
}
