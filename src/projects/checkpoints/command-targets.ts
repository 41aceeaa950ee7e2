import { basename, normalize } from "node:path";
import picomatch from "picomatch";
import { type Argument, parseScript, type SimpleCommand } from "../../runtimes/permissions/shell.ts";

/** What a command's text tells of the files that it writes. */
export interface Targets {
  /** Returns whether it writes this path from the folder by name. */
  names(path: string): boolean;
  /** Returns whether it does so before it first waits. */
  namesAtOnce(path: string): boolean;
  /** It could also write files that it does not name. */
  isOpenEnded: boolean;
  /** It stands still for a while, as in `sleep`. */
  waits: boolean;
  writesNothing: boolean;
}

const waiting = new Set(["sleep", "wait", "read"]);
const writesNoFile = new Set(
  `: [ true false test echo printf exit set export cd pwd date seq which
  cat head tail wc cut tr grep rg diff cmp ls stat mkdir rmdir`.split(/\s+/),
);
const writesEveryOperand = new Set(["rm", "unlink", "mv", "touch", "chmod", "tee", "truncate"]);
const writesLastOperand = new Set(["cp", "ln"]);

export function targetsOf(command: string | null, folder: string, home: string): Targets {
  const { commands, isComplete } = parseScript(command ?? "", home);
  const ofParts = commands.map((part) => writtenBy(part).map((word) => word && matcherOf(word, folder)));
  const matchers = ofParts.flat();
  const firstWait = commands.findIndex(isWaiting);
  const early = firstWait === -1 ? matchers : ofParts.slice(0, firstWait).flat();
  const isOpenEnded = command === null || !isComplete || matchers.includes(null);
  return {
    names: (path) => matchers.some((matches) => matches?.(path)),
    namesAtOnce: (path) => early.some((matches) => matches?.(path)),
    isOpenEnded,
    waits: firstWait !== -1,
    writesNothing: !isOpenEnded && matchers.length === 0,
  };
}

export function isWaiting({ words }: SimpleCommand): boolean {
  return waiting.has(words[0]?.text ?? "");
}

/** A null stands for files that only the program knows. */
export function writtenBy({ words, outputs }: SimpleCommand): (Argument | null)[] {
  return [...outputs, ...(writtenOperands(words) ?? [null])];
}

/** Returns null where only the program knows. */
function writtenOperands([name, ...words]: Argument[]): Argument[] | null {
  const program = basename(name?.text ?? ":");
  if (writesNoFile.has(program) || waiting.has(program)) return [];
  if (writesEveryOperand.has(program)) return words;
  if (writesLastOperand.has(program)) return words.slice(-1);
  if (program !== "sed") return null;
  return words.some(({ text }) => /^(-\w*i|--in-place)/.test(text)) ? words : [];
}

/**
 * Returns null for a word whose value only the shell knows. It matches at any depth, since the shell may be in any
 * folder.
 */
function matcherOf({ kind, patterns: [pattern = ""] }: Argument, folder: string): ((path: string) => boolean) | null {
  const name = normalize(pattern).replace(/^(\.\.?(\/|$))+|\/$/g, "");
  if (kind === "computed" || name === "") return null;
  const isAbsolute = name.startsWith("/");
  const glob = isAbsolute ? name : `**/${name}`;
  const matches = picomatch([glob, `${glob}/**`], { dot: true, flags: "s" });
  return (path) => matches(isAbsolute ? `${folder}/${path}` : path);
}
