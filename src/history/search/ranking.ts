import { limits } from "../../chat/limits.ts";
import type { SearchHit } from "../../chat/search.ts";
import type { Occurrence } from "./query.ts";
import type { TextKind } from "./searched-text.ts";

const weights: Record<TextKind, number> = { title: 2, prompt: 1.3, reply: 1, tool_call: 0.7, tool_result: 1 };
/** The usual constants of BM25: how soon repeats stop counting, and how much length counts against a text. */
const saturation = 1.2;
const lengthPenalty = 0.75;
const typicalChars = 400;
const partOfWord = 0.25;

/**
 * Scores by BM25 without the rarity of each word. Every match holds all of the words, so rarity would change little,
 * and counting it means reading all of a word's matches, which grows with the history.
 */
export function scoreOf(kind: TextKind, chars: number, occurrencesByPhrase: readonly Occurrence[][]): number {
  const damping = saturation * (1 - lengthPenalty + (lengthPenalty * chars) / typicalChars);
  let score = 0;
  for (const places of occurrencesByPhrase) {
    const count = places.reduce((sum, { isWhole }) => sum + (isWhole ? 1 : partOfWord), 0);
    score += count / (count + damping);
  }
  return score * weights[kind];
}

/** Returns the stretch of the text that shows the most of the phrases, on one line. */
export function snippetOf(
  text: string,
  occurrencesByPhrase: readonly Occurrence[][],
): Pick<SearchHit, "snippet" | "highlights"> {
  const lead = limits.snippetChars / 4;
  const phrasesFrom = (from: number): number =>
    occurrencesByPhrase.filter((places) => places.some(({ start }) => start >= from && start < from + 2 * lead)).length;
  const places = occurrencesByPhrase.flat().sort((a, b) => a.start - b.start);
  let best = { start: 0, phrases: 0 };
  for (const { start } of places.slice(0, limits.placesPerPhrase)) {
    const phrases = phrasesFrom(start);
    if (phrases > best.phrases) best = { start, phrases };
  }

  const from = wordStart(text, Math.max(0, Math.min(best.start - lead, text.length - limits.snippetChars)), best.start);
  const to = Math.min(text.length, from + limits.snippetChars);
  const highlights: SearchHit["highlights"] = [];
  let snippet = from > 0 ? "…" : "";
  let at = from;
  for (const { start, end } of places) {
    if (start < at || start >= to) continue;
    snippet += flatten(text.slice(at, start));
    at = Math.min(end, to);
    const found = flatten(text.slice(start, at));
    highlights.push({ start: snippet.length, end: snippet.length + found.length });
    snippet += found;
  }
  snippet += flatten(text.slice(at, to).replace(/[\ud800-\udbff]$/, "")).trimEnd();
  return { snippet: to < text.length ? `${snippet}…` : snippet, highlights };
}

function wordStart(text: string, from: number, latest: number): number {
  const space = from > 0 ? text.slice(from, latest).search(/\s/) : -1;
  if (space !== -1) return from + space + 1;
  return /[\udc00-\udfff]/.test(text.charAt(from)) ? from + 1 : from;
}

function flatten(text: string): string {
  return text.toWellFormed().replace(/[\s\p{Cc}]+/gu, " ");
}
