import type { Span } from "../../text/splicing.ts";

/** A line of Markdown with its line end, or a whole fenced code block, in which no line is a heading or a marker. */
export interface Block extends Span {
  /** The text has no white space at the end, which editors strip. */
  text: string;
}

const fenceStart = /^\s*(`{3,}(?!.*`)|~{3,})/;

export function linesOf(file: string, { from, to }: Span = { from: 0, to: file.length }): Block[] {
  return [...file.slice(from, to).matchAll(/[^\n]*\n|[^\n]+/g)].map(({ 0: line, index }) => ({
    from: from + index,
    to: from + index + line.length,
    text: line.trimEnd(),
  }));
}

/** A fence that is never closed counts as a plain line, or a slip would hide the rest of the file. */
export function blocksOf(file: string, span?: Span): Block[] {
  const lines = linesOf(file, span);
  const blocks: Block[] = [];
  const unclosed = new Set<string>();
  for (const [index, line] of lines.entries()) {
    if (line.from < (blocks.at(-1)?.to ?? 0)) continue;
    const fence = fenceStart.exec(line.text)?.[1];
    const last = fence && !unclosed.has(fence) ? findClosingLine(lines, index, fence) : undefined;
    if (fence && !last) unclosed.add(fence);
    blocks.push(last ? { from: line.from, to: last.to, text: file.slice(line.from, last.to).trimEnd() } : line);
  }
  return blocks;
}

function findClosingLine(lines: Block[], start: number, fence: string): Block | undefined {
  const closing = new RegExp(`^\\s*${fence}+$`);
  for (let index = start + 1; index < lines.length; index++) {
    if (closing.test(lines[index]?.text ?? "")) return lines[index];
  }
  return undefined;
}

/** Closes a code block that a model left open, which would take in a person's words after it. */
export function withFencesClosed(text: string): string {
  const open = blocksOf(text).find((block) => fenceStart.test(block.text) && !block.text.includes("\n"));
  return open ? `${text}\n${fenceStart.exec(open.text)?.[1]}` : text;
}

export function isHeading({ text }: Block): boolean {
  return /^ {0,3}#{1,6}\s/.test(text);
}

/** Returns what to add to a text so that what follows starts a paragraph. */
export function gapAfter(text: string): string {
  return text === "" || text.endsWith("\n\n") ? "" : text.endsWith("\n") ? "\n" : "\n\n";
}
