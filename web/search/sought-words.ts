import { createContext } from "react";
import { limits } from "../../src/chat/limits.ts";
import { phrasePattern } from "../../src/wording/phrase.ts";

/** Folded parts of the sought message open, since the words may be in them. */
export const IsSought = createContext(false);

interface Match {
  start: number;
  end: number;
  word: string;
}

/** The first match begins the passage with the most words, as a snippet does. */
export function findWords(text: string, words: readonly string[]): Match[] {
  const any = words.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("|");
  if (any === "") return [];
  const find = (pattern: string): Match[] =>
    [...text.matchAll(new RegExp(pattern, "giu"))].map(({ 0: word, index }) => ({
      start: index,
      end: index + word.length,
      word: word.toLowerCase(),
    }));
  // A sign, as in `a!=b`, needs no space beside it.
  const edge = "(?:(?<![\\p{L}\\p{N}])|(?![\\p{L}\\p{N}]))";
  const whole = find(`${edge}(?:${any})${edge}`);
  // Some scripts put no space between words.
  const matches = whole.length > 0 ? whole : find(any);
  const wordsNear = matches.map(({ start }, index) => {
    const near = matches
      .slice(index, index + limits.snippetChars)
      .filter(({ end }) => end <= start + limits.snippetChars);
    return new Set(near.map(({ word }) => word)).size;
  });
  const best = wordsNear.indexOf(wordsNear.reduce((most, count) => Math.max(most, count), 0));
  return [...matches.slice(best), ...matches.slice(0, best)];
}

export function findPhrase(text: string, phrase: string): Match[] {
  const found = [...text.matchAll(phrasePattern(phrase))].slice(0, limits.foundBlocks);
  return found.map(({ 0: word, index }) => ({ start: index, end: index + word.length, word }));
}

/** A word may span several nodes, as in highlighted code. */
export function rangesIn(element: Element, find: (text: string) => Match[]): Range[] {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const pieces: { node: Node; start: number }[] = [];
  let text = "";
  let block: Element | null | undefined;
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    // Line numbers and labels for screen readers are no part of the text.
    if (node.parentElement?.closest(".select-none")) continue;
    const previous = block;
    block = node.parentElement?.closest("p, li, td, th, div, pre, h2, h3, h4, h5, h6");
    if (block !== previous) text += "\n";
    pieces.push({ node, start: text.length });
    text += node.textContent;
  }
  return find(text).flatMap(({ start, end }) => {
    const [first, last] = [start, end - 1].map((at) => pieces.findLast((piece) => piece.start <= at));
    if (!first || !last) return [];
    const range = new Range();
    range.setStart(first.node, start - first.start);
    range.setEnd(last.node, end - last.start);
    return [range];
  });
}

/** Nested boxes may each hide the range, so they scroll from the innermost out. */
export function reveal(range: Range): void {
  for (let box = range.startContainer.parentElement; box?.closest("main"); box = box.parentElement) {
    const [word, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    if (word.top < frame.top || word.bottom > frame.top + 0.75 * frame.height)
      box.scrollTop += word.top - frame.top - frame.height / 3;
    if (word.right > frame.right) box.scrollLeft += word.left - frame.left - frame.width / 3;
  }
}
