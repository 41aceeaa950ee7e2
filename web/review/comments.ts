import { fenced } from "../../src/text/fenced.ts";
import { describeRows, isLine, type Range, type Row } from "./rows.ts";

const CONTEXT_LINES = 3;

/** A comment finds its lines by their text and their neighbours, because their numbers change while the agent works. */
export interface Anchor {
  path: string;
  /** These say where it was written. */
  version: string;
  range: Range;
  place: string;
  /** The rows have their signs. */
  quote: string[];
  side: "old" | "new";
  lines: string[];
  /** The nearest neighbour comes first. */
  before: string[];
  after: string[];
  /** So many neighbours also fit another place, which the comment must never move to. */
  rivalScore: number;
}

export interface Comment extends Anchor {
  id: string;
  text: string;
}

/** A comment with its rows in the diff on screen, if they are there. */
export interface Placed {
  comment: Comment;
  range: Range | null;
  place: string;
}

export interface DiffFile {
  path: string;
  version: string;
  rows: Row[];
}

export function anchorAt({ path, version, rows }: DiffFile, range: Range): Anchor {
  const chosen = rows.slice(range[0], range[1] + 1);
  const side = chosen.some((row) => row.new !== undefined) ? "new" : "old";
  const all = sideOf(rows, side);
  const textsWhere = (isWanted: (index: number) => boolean): string[] =>
    all.filter(({ index }) => isWanted(index)).map(({ text }) => text);
  const lines = textsWhere((index) => index >= range[0] && index <= range[1]);
  const before = textsWhere((index) => index < range[0])
    .slice(-CONTEXT_LINES)
    .reverse();
  const after = textsWhere((index) => index > range[1]).slice(0, CONTEXT_LINES);
  const [, rival] = findMatches(rows, { side, lines, before, after });
  // A line such as a closing brace says too little by itself.
  const least = /[\p{L}\p{N}]{2}/u.test(lines.join("")) ? -1 : 1;
  const quote = chosen.map((row) => (row.sign === "@" ? row.text : row.sign + row.text));
  const rivalScore = Math.max(rival?.score ?? -1, least);
  return { path, version, range, place: describeRows(chosen), quote, side, lines, before, after, rivalScore };
}

export function place(comment: Comment, file: DiffFile | undefined): Placed {
  const range = file ? locate(comment, file) : null;
  const rows = range && file?.rows.slice(range[0], range[1] + 1);
  return { comment, range, place: rows ? describeRows(rows) : comment.place };
}

function locate(anchor: Anchor, { version, rows }: DiffFile): Range | null {
  const matches = findMatches(rows, anchor);
  const [from, to] = anchor.range;
  if (version === anchor.version && matches.some(({ range }) => range[0] >= from && range[1] <= to))
    return anchor.range;
  const [best, second] = matches;
  return best && best.score > Math.max(anchor.rivalScore, second?.score ?? -1) ? best.range : null;
}

/** The place with the most neighbours that fit comes first. */
function findMatches(
  rows: Row[],
  { side, lines, before, after }: Pick<Anchor, "side" | "lines" | "before" | "after">,
): { range: Range; score: number }[] {
  const all = sideOf(rows, side);
  const fitting = (texts: string[], start: number, step: number): number => {
    const miss = texts.findIndex((text, at) => all[start + at * step]?.text !== text);
    return miss === -1 ? texts.length : miss;
  };
  const matches = all.flatMap(({ index }, at): { range: Range; score: number }[] => {
    if (fitting(lines, at, 1) < lines.length) return [];
    const score = fitting(before, at - 1, -1) + fitting(after, at + lines.length, 1);
    return [{ range: [index, all[at + lines.length - 1]?.index ?? index], score }];
  });
  return matches.sort((a, b) => b.score - a.score);
}

/** On the old side the sign counts too, since a comment on a removed line is about its removal. */
function sideOf(rows: Row[], side: Anchor["side"]): { index: number; text: string }[] {
  return rows.flatMap((row, index) =>
    isLine(row) && row[side] !== undefined ? { index, text: side === "old" ? row.sign + row.text : row.text } : [],
  );
}

export function promptOf(comments: Placed[]): string {
  const parts = comments.map(({ comment: { path, quote, text }, range, place }) => {
    const code = quote.join("\n");
    const doubt = range ? "" : " (when I wrote this; it may have changed since)";
    return `${JSON.stringify(path)}, ${place}${doubt}:\n${fenced(code, "diff")}\n${text.trim()}`;
  });
  return [`Please address ${parts.length === 1 ? "this review comment" : "these review comments"}.`, ...parts].join(
    "\n\n",
  );
}
