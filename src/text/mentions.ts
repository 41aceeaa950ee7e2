/** An `@path` in a prompt. */
export interface Mention {
  /** The name as typed, without the sign and the quotes. */
  name: string;
  path: string;
  lines?: { first: number; last: number };
}

/** The sign must start a word, so an address and the `\@` of words that are not the owner's name nothing. */
const mentionPattern = /(?<=^|\s)@(?:"([^"\n]+)"|([^\s"]\S*))/g;

/** Reads Claude Code's forms: `@path`, `@"a path"`, and either with `#L3` or `#L3-9` after the path. */
export function mentionsIn(text: string): Mention[] {
  const names = [...text.matchAll(mentionPattern)].map(([, quoted, bare = ""]) => quoted ?? withoutPunctuation(bare));
  return [...new Set(names)].flatMap((name): Mention[] => {
    const [, path, first, last = first] = /^([^#]+)(?:#L(\d+)(?:-(\d+))?)?(?:#[^#]*)?$/.exec(name) ?? [];
    if (!path) return [];
    return [first ? { name, path, lines: { first: Number(first), last: Number(last) } } : { name, path }];
  });
}

/** The sentence may go on straight after the path. */
function withoutPunctuation(word: string): string {
  return /^.*[\p{L}\p{N}_]/u.exec(word)?.[0] ?? "";
}
