import type { Piece } from "../../text/splicing.ts";
import { blocksOf, gapAfter } from "./blocks.ts";

/** Adds lines under the day's heading, which goes above the other days and releases. Nothing that is there changes. */
export function withChanges(file: string, day: string, changes: string): Piece[] {
  const insert = (at: number, text: string): Piece[] => [{ from: 0, to: at }, text, { from: at, to: file.length }];
  const lines = `${changes.replace(/\n\s*\n/g, "\n")}\n`;
  const heading = `## ${day}`;
  // A template in a comment has headings too.
  const blocks = blocksOf(file.replace(/^<!--(?:(?!<!--).)*?-->/gms, (comment) => "x".repeat(comment.length)));
  const today = blocks.findIndex(({ text }) => text === heading);

  if (!changes) return insert(0, "");
  if (today >= 0) {
    const next = blocks.find(({ text }, index) => index > today && text !== "");
    const at = next?.from ?? file.length;
    // After a crash the same answer is applied again.
    if (file.startsWith(lines, at)) return insert(0, "");
    // A paragraph straight after a list would become a part of its last item.
    return insert(at, gapAfter(file.slice(0, at)) + lines + (!next || next.text.startsWith("- ") ? "" : "\n"));
  }
  const entry = `${heading}\n\n${lines}`;
  const first = blocks.find(({ text }) => text.startsWith("## "));
  if (first) return insert(first.from, `${entry}\n`);
  return insert(file.length, (file.trim() ? gapAfter(file) : "# Changelog\n\n") + entry);
}
