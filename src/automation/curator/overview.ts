import type { Piece, Span } from "../../text/splicing.ts";
import { type Block, blocksOf, gapAfter, isHeading, linesOf } from "./blocks.ts";

/** How the curator's part of OVERVIEW.md is replaced. Only what the curator wrote last is ever taken out. */

const opening = "<!-- The curator rewrites the part below. Write outside it. -->";
const closing = "<!-- End of the curator's part. -->";

interface Part extends Span {
  /** What lies between the markers. */
  blocks: Block[];
  /** The lines that the curator wrote, without blank lines. */
  ours: Set<Block>;
}

/**
 * Puts `overview` in the place of `before`, the curator's last text. What a person added or changed between the markers
 * moves above them as it was written, and what they deleted or changed is left out of the new text.
 */
export function withOverview(file: string, before: string, overview: string): Piece[] {
  const markers = findMarkers(file, before);
  const part = findPart(file, markers, before);
  const outside = (span: Span): Span[] => without(span, markers);
  if (!part) {
    const gap = file.trim() ? gapAfter(file) : "# Overview\n\n";
    return [{ from: 0, to: file.length }, `${gap}${opening}\n${overview}\n${closing}\n`];
  }
  const moved = passagesOf(part).flatMap((passage) => [
    ...outside(passage),
    gapAfter(file.slice(passage.from, passage.to)),
  ]);
  return [
    ...outside({ from: 0, to: part.from }),
    moved.length > 0 ? gapAfter(file.slice(0, part.from)) : "",
    ...moved,
    `${opening}\n${withoutDeleted(overview, before, part)}\n${closing}\n`,
    ...outside({ from: part.to, to: file.length }),
  ];
}

/** After a crash the file may already hold the new text, which is then the one to merge against. */
export function likelierLastText(file: string, before: string, overview: string): string {
  const matches = (text: string): number => findPart(file, findMarkers(file, text), text)?.ours.size ?? 0;
  return matches(overview) >= matches(before) ? overview : before;
}

/** A model that echoed a marker would make its own words look like a person's. */
export function withoutMarkers(text: string): string {
  const lines = text.split(/\r?\n/).filter((line) => !line.includes(opening) && !line.includes(closing));
  return lines.join("\n").toWellFormed().trim();
}

function isMarker({ text }: Block): boolean {
  return (text.endsWith(opening) || text.endsWith(closing)) && /^ {0,3}<!--[^<]*$/.test(text);
}

function isOpening({ text }: Block): boolean {
  return text.endsWith(opening);
}

/** A marker in a code block is a quotation, unless a fence that was left open has taken in the real one. */
function findMarkers(file: string, before: string): Block[] {
  const unquoted = blocksOf(file).filter(isMarker);
  if (before === "" || (unquoted.some(isOpening) && !unquoted.every(isOpening))) return unquoted;
  const all = linesOf(file).filter(isMarker);
  const firstLine = before.split("\n", 1)[0] ?? "";
  const pairs = all.flatMap((start, index) => {
    const end = all[index + 1];
    const isPair = end && isOpening(start) && !isOpening(end) && file.slice(start.to, end.from).includes(firstLine);
    return isPair ? [[start, end]] : [];
  });
  const isWhollyQuoted =
    unquoted.length === 0 && blocksOf(file).some(({ text }) => text.includes(`${opening}\n${before}\n${closing}`));
  return isWhollyQuoted ? [] : (pairs.at(-1) ?? unquoted);
}

/**
 * Markers may be doubled or missing. Of the stretches that they leave, the curator's part is the one most like the last
 * text.
 */
function findPart(file: string, markers: Block[], before: string): Part | undefined {
  const kinds = markers.map((marker) => (isOpening(marker) ? "o" : "c")).join("");
  const parts = [...kinds.matchAll(/o+c*|c+/g)].map(({ 0: run, index }): Part => {
    const [first, last] = [markers[index], markers[index + run.length - 1]] as [Block, Block];
    const inside = { from: isOpening(first) ? first.to : 0, to: isOpening(last) ? file.length : last.from };
    const blocks = blocksOf(file, inside).filter((block) => !isMarker(block));
    const ours = findOurs(blocks, before);
    // Where a marker is missing, the part ends with the curator's text.
    const from = Math.min(first.from, [...ours][0]?.from ?? first.from);
    const to = Math.max(last.to, [...ours].at(-1)?.to ?? last.to);
    return { from, to, blocks: blocks.filter((block) => block.from >= from && block.to <= to), ours };
  });
  return parts.sort((a, b) => a.ours.size - b.ours.size).at(-1);
}

function findOurs(blocks: Block[], before: string): Set<Block> {
  const then = blocksOf(before).map(({ text }) => text);
  const known = new Set(then);
  const isTheirHeading = (block: Block): boolean => isHeading(block) && !known.has(block.text);
  // A person's heading is not meant to be empty, so the line after it is theirs, whoever worded it.
  const filled = blocks.filter(({ text }) => text !== "");
  const headings = filled.map(isTheirHeading);
  const theirs = new Set(filled.filter((block, index) => headings[index - 1] && !isHeading(block)));
  const now = blocks.map((block) => (theirs.has(block) ? null : block.text));
  // The two ends take part, so that of two equal lines the one that is still at its end is matched.
  const matched = matchInOrder(
    [opening, ...now, closing],
    [opening, ...then, closing],
    blocks.findIndex(isTheirHeading) + 1,
  );
  return new Set(blocks.filter(({ text }, index) => text !== "" && matched.has(index + 1)));
}

/**
 * Finds the positions in `now` of the lines that are left of `then`. The longest unbroken run is matched first, since a
 * shortest diff would pair a line of the curator's with an equal one in the middle of a person's passage. Of equal runs
 * the first wins, unless it comes after `theirHeading`, the place of a person's first heading or 0.
 */
function matchInOrder(now: (string | null)[], then: string[], theirHeading: number): Set<number> {
  const placesThen = new Map<string | null, number[]>();
  for (const [place, text] of then.entries()) placesThen.set(text, [...(placesThen.get(text) ?? []), place]);
  const matched = new Set<number>();
  const open: [Span, Span][] = [
    [
      { from: 0, to: now.length },
      { from: 0, to: then.length },
    ],
  ];
  for (const [here, there] of open) {
    let best = { length: 0, here: 0, there: 0 };
    let runs = new Map<number, number>();
    for (let at = here.from; at < here.to; at++) {
      const places = placesThen.get(now[at] ?? null)?.filter((place) => place >= there.from && place < there.to) ?? [];
      const previous = runs;
      runs = new Map(places.map((place) => [place, (previous.get(place - 1) ?? 0) + 1]));
      for (const [place, length] of runs) {
        const isOnlyBlank = now[at] === "" && length === 1;
        const winsTie = length === best.length && theirHeading > 0 && best.here > theirHeading && best.here <= at;
        if ((length > best.length || winsTie) && !isOnlyBlank) best = { length, here: at + 1, there: place + 1 };
      }
    }
    if (best.length === 0) continue;
    for (let at = best.here - best.length; at < best.here; at++) matched.add(at);
    open.push(
      [
        { ...here, to: best.here - best.length },
        { ...there, to: best.there - best.length },
      ],
      [
        { ...here, from: best.here },
        { ...there, from: best.there },
      ],
    );
  }
  return matched;
}

/** Returns each stretch of a person's text between two lines of the curator's, with the blank lines inside it. */
function passagesOf({ blocks, ours }: Part): Span[] {
  const passages: Span[] = [];
  let current: Span | undefined;
  for (const block of blocks.filter(({ text }) => text !== "")) {
    if (ours.has(block)) current = undefined;
    else if (current) current.to = block.to;
    else {
      current = { from: block.from, to: block.to };
      passages.push(current);
    }
  }
  return passages;
}

function withoutDeleted(overview: string, before: string, part: Part): string {
  // Someone who empties the part wants it written afresh.
  if (part.blocks.every(({ text }) => text === "")) return overview;
  const deleted = new Set(blocksOf(before).map(({ text }) => text));
  for (const text of ["", ...[...part.ours].map((block) => block.text)]) deleted.delete(text);
  const blocks = blocksOf(overview);
  if (!blocks.some(({ text }) => deleted.has(text))) return overview;

  const kept: Block[] = [];
  let hasBody = false;
  for (const block of blocks.reverse()) {
    // A deleted heading is needed again once there is something new under it.
    const stays: boolean =
      block.text === "" ? Boolean(kept.at(-1)?.text) : !deleted.has(block.text) || (isHeading(block) && hasBody);
    if (stays) kept.push(block);
    hasBody = !isHeading(block) && (hasBody || (stays && block.text !== ""));
  }
  return kept
    .reverse()
    .map(({ from, to }) => overview.slice(from, to))
    .join("")
    .replace(/^\n+|\n+$/g, "");
}

function without({ from, to }: Span, markers: Block[]): Span[] {
  const inside = markers.filter((marker) => marker.from >= from && marker.to <= to);
  return [from, ...inside.map((marker) => marker.to)].map((start, index) => ({
    from: start,
    to: inside[index]?.from ?? to,
  }));
}
