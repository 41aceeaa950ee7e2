/** A piece of a word, a joint between commands, a gap, or anything else. */
const tokens = /([\w@%+=:,./-]+|'[^']*'|"[^"$`\\]*(?:\\[^\n][^"$`\\]*)*"|\\[^\n])|(&&|\|\||[|;])|([ \t]+)|./gs;

/**
 * The simple commands that a line joins with `|`, `;`, `&&` or `||`, each as its words. Null if the shell would do
 * anything more with it, such as expand, substitute or redirect.
 */
export function commandsOf(line: string): string[][] | null {
  let words: string[] = [];
  const commands = [words];
  let isInWord = false;
  for (const [, piece, joint, gap] of line.trim().matchAll(tokens)) {
    if (piece) words.push((isInWord ? words.pop() : "") + unquoted(piece));
    else if (joint) {
      words = [];
      commands.push(words);
    } else if (!gap) return null;
    isInWord = piece !== undefined;
  }
  return commands;
}

function unquoted(part: string): string {
  if (part.startsWith("'")) return part.slice(1, -1);
  if (part.startsWith('"')) return part.slice(1, -1).replace(/\\([$`"\\])/g, "$1");
  return part.replace(/^\\/, "");
}

/** What a command line hands to the system's shell. The model may name any program as its shell, which then stays. */
export function scriptOf(line: string): string {
  const [[shell = "", flag, script, ...more] = [], ...others] = commandsOf(line) ?? [];
  const isPlain = /^(\/usr)?\/bin\/(ba|z)?sh$/.test(shell) && flag === "-c" && more.length + others.length === 0;
  return isPlain && script !== undefined ? script : line;
}
