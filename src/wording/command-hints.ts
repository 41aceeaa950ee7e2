/** How the reader of a hint runs the CLI. */
export interface Invocation {
  /** `throughline` where that is on the path, and otherwise the script with its runner. */
  cli: string;
  demo: boolean;
}

/** Rewrites each `throughline …` in one of our own sentences so that it runs as printed. */
export function withRunnableCommands(text: string, invocation: Invocation): string {
  return text.replace(/`throughline ([^`]+)`/g, (_, words: string) => `\`${commandLine(words, invocation)}\``);
}

export function commandLine(words: string, { cli, demo }: Invocation): string {
  return `${cli} ${words}${demo ? " --demo" : ""}`;
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : singleQuoted(text);
}

/** Returns one word for a shell, whatever the text holds. */
export function singleQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
