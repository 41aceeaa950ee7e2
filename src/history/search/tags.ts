// The index knows only words. So each text also gets a made-up word for every sign in it, and for every pair of
// characters with a sign. Those narrow a search for `C++` to few texts, which are then read to see if they say it.

/** No real word can hold this character, since folding makes a space of it. */
const tagMark = "§";

const isSign = Uint8Array.from({ length: 128 }, (_, code) => Number(/[!-/:-@[-`{-~]/.test(String.fromCharCode(code))));
/** Each ASCII character's small form, or 0 for a space or a control. A path may be written with either slash. */
const plainCodes = Uint8Array.from({ length: 128 }, (_, code) =>
  code > 32 && code < 127 ? String.fromCharCode(code).toLowerCase().replace("\\", "/").charCodeAt(0) : 0,
);
const [comma, stop] = [44, 46];
/** Marks the pairs that one text has shown so far. Every character of a history passes here, and a set is far slower. */
const isFound = new Uint8Array(128 * 128);

/** A text has every tag of each of its parts. */
export function signTagsOf(text: string): string[] {
  const pairs: number[] = [];
  const add = (pair: number): void => {
    if (!isFound[pair]) pairs.push(pair);
    isFound[pair] = 1;
  };
  for (let at = 0, previous = 0; at < text.length; at++) {
    const char = text.charCodeAt(at);
    const code = char < 128 ? (plainCodes[char] ?? 0) : 0;
    if (isSign[code]) add(code);
    // Nearly every sentence has a letter before a comma or a full stop, so such a pair would narrow nothing.
    const isTelling = isSign[previous] || (isSign[code] && code !== comma && code !== stop);
    if (previous && code && isTelling) add(previous * 128 + code);
    previous = code;
  }
  for (const pair of pairs) isFound[pair] = 0;
  return pairs.map((pair) => tagMark + pair.toString(36));
}

/** With these the index applies a filter itself, however many matches that refuses. They are longer than a sign's. */
export function filterTagsOf({ program, author }: { program?: string; author?: string | null }): string[] {
  const names = [program && `from${program}`, author && `by${author}`];
  return names.flatMap((name) => (name ? tagMark + name.replace(/[^a-z0-9]/g, "") : []));
}
