/** Scripts that put no space between words, or that join particles to them. Each character counts as a word. */
export const unspaced =
  "\\p{sc=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const unspacedChar = new RegExp(`[${unspaced}]`, "gu");
const notAscii = /[^\0-\x7f]/gu;
/** Letters whose stroke Unicode does not count as an accent. */
const plainLetters: Record<string, string> = { ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
const foldedChars = new Map<string, string>();

/**
 * Takes case, accents and width from every character outside ASCII, and makes a space of any that is no part of a
 * word. The length stays, so that a place in the result is the same place in the text.
 */
export function fold(text: string): string {
  return text.replace(notAscii, (char) => {
    const folded = foldedChars.get(char) ?? foldChar(char);
    foldedChars.set(char, folded);
    return folded;
  });
}

function foldChar(char: string): string {
  if (!/[\p{L}\p{N}\p{M}]/u.test(char) || /\p{Variation_Selector}/u.test(char)) return " ".repeat(char.length);
  const bare = char
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .normalize("NFC")
    .toLowerCase();
  return plainLetters[bare] ?? (bare.length === char.length ? bare : char);
}

/**
 * Returns the text with a separator between any two words. The index takes each ASCII sign for one, and ignores ASCII
 * case.
 */
export function spaceWords(text: string): string {
  if (Buffer.byteLength(text) === text.length) return text;
  const folded = fold(text.normalize("NFC"));
  return /[\u0e00-\uffff]/.test(folded) ? folded.replace(unspacedChar, " $& ") : folded;
}
