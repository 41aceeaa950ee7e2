/** One row of a unified diff: a line, a hunk's header (`@`), or the note about a missing final newline (`\`). */
export interface Row {
  /** It follows the row's text, so that a row keeps its element when lines appear above it. */
  key: string;
  sign: string;
  text: string;
  old?: number;
  new?: number;
  /** The first is 1. */
  hunk: number;
}

/** The first and the last of some rows, by index. */
export type Range = [from: number, to: number];

export function parsePatch(patch: string): Row[] {
  const seen = new Map<string, number>();
  let [oldLine, newLine, hunk] = [0, 0, 0];
  return (patch ? patch.replace(/\n$/, "").split("\n") : []).map((line): Row => {
    const sign = line[0] ?? " ";
    const name = sign === "@" ? sign : line;
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const key = `${seen.get(name)} ${name}`;
    if (sign === "@") {
      const [, from, to] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
      [oldLine, newLine, hunk] = [Number(from), Number(to), hunk + 1];
      return { key, sign, text: line, hunk };
    }
    const row: Row = { key, sign, text: line.slice(1), hunk };
    if (sign === " " || sign === "-") row.old = oldLine++;
    if (sign === " " || sign === "+") row.new = newLine++;
    return row;
  });
}

export function isLine(row: Row | undefined): boolean {
  return row?.old !== undefined || row?.new !== undefined;
}

/** Returns the indexes of the rows on the left and on the right of each line of a split diff. */
export function pairRows(rows: Row[]): [left?: number, right?: number][] {
  const pairs: [number?, number?][] = [];
  let [left, right, side] = [0, 0, " "];
  for (const [index, { sign }] of rows.entries()) {
    if (sign !== "\\") side = sign;
    if (side === "-") pairs[left] = [index, pairs[left++]?.[1]];
    else if (side === "+") pairs[right] = [pairs[right++]?.[0], index];
    else left = right = pairs.push([index, index]);
  }
  return pairs;
}

/** Names rows by their lines in the new file, or in the old one if all of them were removed. */
export function describeRows(rows: Row[]): string {
  const kept = rows.flatMap((row) => row.new ?? []);
  const numbers = kept.length > 0 ? kept : rows.flatMap((row) => row.old ?? []);
  const lines = numbers.length > 1 ? `lines ${numbers[0]}-${numbers.at(-1)}` : `line ${numbers[0]}`;
  return kept.length > 0 ? lines : `removed ${lines}`;
}
