import { limits } from "../../chat/limits.ts";
import type { Phrase } from "../../store/search-types.ts";
import { spaceWords, unspaced } from "./words.ts";

const unspacedWord = new RegExp(`^[${unspaced}]$`, "u");

/**
 * Each run of text between spaces is a phrase, so a path or an identifier is found whole, and so is what stands in
 * double quotes. Nothing else has a meaning: no input is an error.
 */
export function phrasesOf(query: string): Phrase[] {
  const terms = [...query.matchAll(/["“]([^"“”]*)["”]|[^\s"“”]+/g)];
  const phrases = terms.flatMap(([term, quoted]) => {
    const words = spaceWords(quoted ?? term)
      .toLowerCase()
      .split(/[^a-z0-9\x80-\uffff]+/)
      .filter(Boolean);
    const isPrefix = quoted === undefined && (words.at(-1)?.length ?? 0) >= limits.prefixChars;
    return words.length > 0 ? [{ words, isPrefix }] : [];
  });
  return [...new Map(phrases.map((phrase) => [JSON.stringify(phrase), phrase])).values()];
}

const wordChar = "[a-z0-9\\x80-\\uffff]";
const separator = "[^a-z0-9\\x80-\\uffff]";

export interface Occurrence {
  start: number;
  end: number;
  /** It is true if the match is not merely the start of a longer word. */
  isWhole: boolean;
}

/** Makes the function that finds a phrase in folded text, as the index does. */
export function finderOf({ words, isPrefix }: Phrase): (folded: string) => Occurrence[] {
  const pattern = new RegExp(words.join(`${separator}*`), "gi");
  const spaced = new RegExp(wordChar, "i");
  const joins = (char: string): boolean => spaced.test(char) && !unspacedWord.test(char);
  const [startsOpen, endsOpen] = [words[0], words.at(-1)].map((word = "") => !unspacedWord.test(word));
  return (folded) => {
    const places: Occurrence[] = [];
    for (const { index: start, 0: found } of folded.matchAll(pattern)) {
      const end = start + found.length;
      const isWhole = !(endsOpen && joins(folded.charAt(end)));
      if (startsOpen && joins(folded.charAt(start - 1))) continue;
      if ((isWhole || isPrefix) && places.push({ start, end, isWhole }) >= limits.placesPerPhrase) break;
    }
    return places;
  };
}
