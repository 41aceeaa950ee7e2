import type { Tables } from "./schema/tables.ts";

// A native record repeats what its entry's other columns hold, and Claude Code writes a tool's output into it twice.
// So each long JSON string that the two have in common is stored in the record as its place in those columns.

type Columns = Pick<Tables["entries"], "nativeId" | "createdAt" | "message">;

/** JSON text never holds a raw control character, so this cannot be mistaken for part of a record. */
const fence = "\u0002";
/** A shorter string is hardly longer than its place. Each of the others is sought in the whole record. */
const shortestChars = 24;
const mostStrings = 64;

function sourceOf({ nativeId, createdAt, message }: Columns): string {
  return `${JSON.stringify(nativeId)}"${createdAt}"${message ?? ""}`;
}

export function shareText(record: string, columns: Columns): string {
  const source = sourceOf(columns);
  let rest = record;
  for (let start = source.indexOf('"'), sought = 0; start !== -1 && sought < mostStrings; ) {
    const end = endOfString(source, start);
    if (end - start >= shortestChars) {
      rest = replaceString(rest, source.slice(start, end), `${fence}${start}-${end}${fence}`);
      sought += 1;
    }
    start = source.indexOf('"', end);
  }
  return rest;
}

/** Gives back the record byte for byte. */
export function unshareText(stored: string, columns: Columns): string {
  const source = sourceOf(columns);
  let [record, from] = ["", 0];
  for (let open = stored.indexOf(fence); open !== -1; open = stored.indexOf(fence, from)) {
    const [dash, close] = [stored.indexOf("-", open), stored.indexOf(fence, open + 1)];
    if (close === -1) break;
    record += stored.slice(from, open) + source.slice(+stored.slice(open + 1, dash), +stored.slice(dash + 1, close));
    from = close + 1;
  }
  return record + stored.slice(from);
}

/** Seeks only the string's start, which is several times faster than `replaceAll` with all of it. */
function replaceString(json: string, string: string, replacement: string): string {
  const start = string.slice(0, shortestChars);
  let [result, copied] = ["", 0];
  for (let at = json.indexOf(start); at !== -1; at = json.indexOf(start, Math.max(at + 1, copied))) {
    // A match is tried only where a string may begin, so that no stretch of the record is compared twice.
    if (json[at - 1] === "\\" || json.slice(at, at + string.length) !== string) continue;
    result += json.slice(copied, at) + replacement;
    copied = at + string.length;
  }
  return result + json.slice(copied);
}

function endOfString(json: string, start: number): number {
  for (let at = json.indexOf('"', start + 1); at !== -1; at = json.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (json[at - 1 - backslashes] === "\\") backslashes += 1;
    if (backslashes % 2 === 0) return at + 1;
  }
  return json.length;
}
