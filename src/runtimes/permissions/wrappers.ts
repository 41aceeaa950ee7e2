import { foldSpelling } from "../../base/paths.ts";
import { limits } from "../../chat/limits.ts";
import { type Argument, parseScript, type Script, type SimpleCommand } from "./shell.ts";

/** These wrappers only change how long or how fast a command runs, so a rule for the command itself allows them. */
const harmless =
  /^(?:timeout [\d.]+[smhd]?|nice(?: -n \d+| -n?\d+)?|nohup|time|command|builtin|noglob|stdbuf -[ioe]\w+) (?!-)/;

/** These programs run some of their arguments as a command. */
const wrappers = new Set(
  `builtin busybox caffeinate chronic command doas env exec flock ionice nice noglob nohup npx bunx parallel setsid
  stdbuf strace sudo time timeout unbuffer watch xargs`.split(/\s+/),
);

const shells = /^(ba|da|z|k|fi)?sh$/;

export function programOf({ words }: Pick<SimpleCommand, "words">): string {
  // On a disk that ignores case, `RM` runs `rm`.
  return foldSpelling(words[0]?.text.split("/").at(-1) ?? "");
}

export function lineOf(words: readonly Argument[]): string {
  return words.map(({ text }) => text).join(" ");
}

export function withoutHarmlessWrappers(words: Argument[]): Argument[] {
  const start = words.slice(0, 4);
  const found = harmless.exec(lineOf(start))?.[0].trimEnd();
  const count = found?.split(" ").length ?? 0;
  // One quoted word may hold spaces, and is then no wrapper.
  return found && lineOf(start.slice(0, count)) === found ? withoutHarmlessWrappers(words.slice(count)) : words;
}

/**
 * Finds the commands that a command may start, as through `sudo`, `xargs`, `find -exec`, `sh -c` or `eval`. Wrappers
 * differ in their options, so each of their first words is taken for a possible program.
 */
export function innerCommandsOf(command: SimpleCommand, home: string, depth = 0): Omit<Script, "isPlain"> {
  const { words, folders } = command;
  const program = programOf(command);
  const from = (start: number, end?: number): SimpleCommand => ({
    ...command,
    words: words.slice(start, end),
    isPiped: command.isPiped && program !== "xargs",
  });
  const isLookUp = program === "command" && /^-[vV]/.test(words[1]?.text ?? "");
  const starts = wrappers.has(program) && !isLookUp ? [...words.slice(0, limits.wrapperWords).keys()].slice(1) : [];
  const wrapped = starts.map((start) => from(start));
  const execs = [...words.keys()].filter(
    (at) => program === "find" && /^-(exec|ok)(dir)?$/.test(words[at]?.text ?? ""),
  );
  const endOf = (start: number): number => words.findIndex(({ text }, at) => at > start && /^[;+]$/.test(text));
  const executed = execs.map((at) => from(at + 1, endOf(at)));

  const sources = [command, ...wrapped].flatMap(sourceOf);
  if (depth >= limits.shellDepth) return { commands: [], isComplete: sources.length + executed.length === 0 };
  const scripts = sources.map((source) => parseScript(source, home, folders));
  const parsed = scripts.flatMap(({ commands }) => commands);
  const deeper = [...parsed, ...executed].map((each) => innerCommandsOf(each, home, depth + 1));
  return {
    commands: [...wrapped, ...executed, ...parsed, ...deeper.flatMap(({ commands }) => commands)],
    isComplete: [...scripts, ...deeper].every(({ isComplete }) => isComplete) && parsed.every(hasKnownProgram),
  };
}

/** In `$HOME/bin/tool` the folder is computed, but the program's name is not. */
export function hasKnownProgram(command: SimpleCommand): boolean {
  return (command.words[0]?.kind ?? "literal") === "literal" || /^[\w.+-]+$/.test(programOf(command));
}

/** Gives the script that a shell is handed as text. */
function sourceOf(command: SimpleCommand): string[] {
  const args = command.words.slice(1);
  const program = programOf(command);
  if (program === "eval" || program === "watch") return [lineOf(args)];
  if (!shells.test(program)) return [];
  const flag = args.findIndex(({ text }) => /^-[a-z]*c[a-z]*$/.test(text));
  if (flag !== -1) return [args.slice(flag).find(({ text }) => !text.startsWith("-"))?.text ?? ""];
  // With no file to run, a shell runs its input, and what a pipe will bring cannot be known.
  return args.every(({ text }) => /^-\w*$/.test(text)) ? [command.document || "$input"] : [];
}
