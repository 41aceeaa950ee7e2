/** Find counts a phrase on the server and marks it in the page, in any case and however its lines are broken. */
export function phrasePattern(phrase: string): RegExp {
  const words = phrase.trim().split(/\s+/);
  return new RegExp(words.map((word) => word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("\\s+") || "(?!)", "giu");
}
