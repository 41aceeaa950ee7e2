import { limits } from "../../chat/limits.ts";
import type { Phrase } from "../../store/search-types.ts";
import { signTagsOf } from "./tags.ts";
import { spaceWords, unspaced } from "./words.ts";

/** One thing that a message must say. It has no words if it is all signs. */
export interface Term extends Phrase {
  /** Its runs of words and signs. Each must stand as it is, and any separator may stand between two. */
  parts: string[];
  /** The index's tags for its signs. With none, the words say all. */
  signTags: string[];
}

const wordChar = "[a-z0-9\\x80-\\uffff]";
const separator = "[^a-z0-9\\x80-\\uffff]";
const isWordChar = new RegExp(wordChar, "i");
const unspacedWord = new RegExp(`^[${unspaced}]$`, "u");
/** A hyphen or an apostrophe within a word is often written in another way. */
const betweenParts = new RegExp(`[\\0- \\x7f]+|(?<=${wordChar})[-'](?=${wordChar})`);

/**
 * Each run of text between spaces is a term, so a path or an identifier is found whole, and so is what stands in double
 * quotes. Nothing else has a meaning: no input is an error.
 */
export function termsOf(query: string): Term[] {
  const terms = [...query.matchAll(/["“]([^"“”]*)["”]|[^\s"“”]+/g)].flatMap(([typed, quoted]) => {
    const runs = spaceWords(quoted ?? typed)
      .toLowerCase()
      .split(betweenParts);
    const isAlone = typed === query.trim() && runs.length === 1;
    const parts = runs.map((run) => withoutPunctuation(run, isAlone)).filter(Boolean);
    const words = parts.join(" ").match(new RegExp(`${wordChar}+`, "g")) ?? [];
    // `.NET` is not the start of `.network`.
    const isOpen = quoted === undefined && isWordChar.test(parts[0]?.[0] ?? "") && isWordChar.test(lastOf(parts));
    const isPrefix = isOpen && (words.at(-1)?.length ?? 0) >= limits.prefixChars;
    return parts.length > 0 ? [{ words, isPrefix, parts, signTags: parts.flatMap(signTagsOf) }] : [];
  });
  return [...new Map(terms.map((term) => [JSON.stringify(term), term])).values()];
}

/** Takes away the signs that belong to the sentence around a word, as in `(C++),` or `why?`. */
function withoutPunctuation(run: string, isAlone: boolean): string {
  if (!isWordChar.test(run)) return !isAlone && /^([-.,;:!?'`]|\.{3})$/.test(run) ? "" : run;
  const bare = run.replace(/^[('`]+|(?<![.,;:!?])([.,;:!?]|\.{3})$/g, "");
  return bare.replace(bare.includes("(") ? /['`]+$/ : /[)'`]+$/, "");
}

function lastOf(parts: readonly string[]): string {
  return [...(parts.at(-1) ?? "")].at(-1) ?? "";
}

export interface Occurrence {
  start: number;
  end: number;
  /** It is true if the match is not merely the start of a longer word. */
  isWhole: boolean;
}

/** Makes the function that finds a term in folded text. */
export function finderOf({ parts, isPrefix }: Term): (folded: string) => Occurrence[] {
  const literals = parts.map((part) =>
    part.replace(/[^a-z0-9\x80-\uffff]/g, (sign) => ("/\\".includes(sign) ? "[/\\\\]" : `\\${sign}`)),
  );
  // A bounded gap keeps a long row of signs from being tried at every length.
  const gap = `${separator}{0,${limits.snippetChars}}?`;
  // The option `-rf` is neither in `--rf` nor in `my-rf`.
  const before = /^-+[a-z]/.test(parts[0] ?? "") ? `(?<![-a-z0-9])` : "";
  const hasSigns = parts.some((part) => new RegExp(separator).test(part));
  const pattern = new RegExp(before + literals.join(hasSigns ? gap : `${separator}*`), "gi");
  const joins = (char: string): boolean => isWordChar.test(char) && !unspacedWord.test(char);
  const [startsOpen, endsOpen] = [[...(parts[0] ?? "")][0] ?? "", lastOf(parts)].map(joins);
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
