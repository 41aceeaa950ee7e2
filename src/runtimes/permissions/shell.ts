import { type Command, forEachChild, parse, type Redirection, type SyntaxNode, type Word, type WordPart } from "unbash";
import { limits } from "../../chat/limits.ts";

/** An argument is one word of a command. */
export interface Argument {
  /** The text has no quotes. A variable or a substitution stands as it was written. */
  text: string;
  /** The shell may expand the word to these glob patterns. For a computed word they are guesses. */
  patterns: string[];
  /** `computed` depends on a variable or on another command. */
  kind: "literal" | "wildcard" | "computed";
}

/** A simple command is a program with its arguments, and one part of a compound command. */
export interface SimpleCommand {
  assignments: { name: string; text: string }[];
  words: Argument[];
  /** These are the files behind `<`. */
  inputs: Argument[];
  /** These are the files behind `>` and its relatives. */
  outputs: Argument[];
  /** This is the text of the command's here-documents. */
  document: string;
  /** The command reads what the one before it prints. */
  isPiped: boolean;
  /** An earlier `cd` may have left the command in any of these folders. Each is an absolute glob pattern. */
  folders: string[];
}

export interface Script {
  /** Commands are listed wherever they stand: in a list, a pipe, a loop, a function or a substitution. */
  commands: SimpleCommand[];
  /** The shell itself does nothing but run those commands. */
  isPlain: boolean;
  /** This is false when part of the script could not be read, so that `commands` may lack some. */
  isComplete: boolean;
}

/** Any other syntax can evaluate text as code, or change what a name means. */
const plainSyntax = new Set(
  `Script Statement CompoundList AndOr Pipeline Time Negation Command Redirected Subshell BraceGroup If Elif While For
  Word Literal Glob SingleQuoted DoubleQuoted AnsiCQuoted SimpleExpansion ParameterExpansion CommandExpansion
  ProcessSubstitution BraceExpansion Assignment Redirect FileDescriptor HereString HereDoc HereDocDelimiter
  HereDocBody`.split(/\s+/),
);

const streams = /^\/dev\/(null|stdin|stdout|stderr)$/;

/** Reads a script as bash would, and runs nothing. `start` has the folders that it may start in. */
export function parseScript(source: string, home: string, start = ["/"]): Script {
  const script: Script = { commands: [], isPlain: true, isComplete: true };
  const variables = new Map([["HOME", [escapeGlob(home)]]]);
  const piped = new Set<SyntaxNode>();
  let folders = start;

  const assign = (name: string, words: readonly Word[]): void => {
    const values = words.flatMap((word) => argumentOf(word, variables).patterns);
    variables.set(name, [...values, ...(variables.get(name) ?? [])].slice(0, limits.shellAlternatives));
  };

  /** `isCertain` says that what follows a `cd` runs only once that has worked. */
  function visit(node: SyntaxNode, isCertain = false): void {
    if (!isPlainSyntax(node)) script.isPlain = false;
    if (node.type === "Script" && node.errors?.length) script.isComplete = false;
    if (node.type === "For") assign(node.name.value, node.wordlist ?? []);
    if (node.type === "Assignment") assign(node.name, node.value.type === "Word" ? [node.value] : node.value.elements);
    if (node.type === "Pipeline") for (const each of node.commands.slice(1)) piped.add(each);
    if (node.type === "AndOr" && node.operators.every((operator) => operator === "&&")) {
      const passed = [...folders];
      for (const each of node.commands) {
        visit(each, true);
        passed.push(...folders);
      }
      moveTo(passed);
      return;
    }
    forEachChild(node, (child) => visit(child));
    if (node.type !== "Command" && node.type !== "Redirected") return;
    const parts = simpleCommandOf(node.type === "Command" ? node : null, node.redirects, variables);
    const command = { ...parts, isPiped: piped.has(node), folders };
    script.commands.push(command);
    if (!/^(cd|pushd)$/.test(command.words[0]?.text ?? "")) return;
    const targets = command.words.slice(1).find(({ text }) => !text.startsWith("-"))?.patterns ?? [escapeGlob(home)];
    const reached = pathsFrom(folders, targets);
    moveTo(isCertain ? reached : [...folders, ...reached]);
  }

  function moveTo(targets: string[]): void {
    const distinct = [...new Set(targets)];
    if (distinct.length > limits.shellAlternatives) script.isPlain = false;
    folders = distinct.slice(-limits.shellAlternatives);
  }

  try {
    visit(parse(source));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    script.isComplete = false;
  }
  return { ...script, isPlain: script.isPlain && script.isComplete };
}

function isPlainSyntax(node: SyntaxNode): boolean {
  if (node.type === "ParameterExpansion") return !node.prefix && !node.index && !node.operation;
  if (node.type === "Assignment") return !node.index;
  // A loop over PATH, or over zsh's `path`, would change which programs run.
  if (node.type === "For") return /^(?!.*path$)[a-z][a-z\d]*$/.test(node.name.value);
  return plainSyntax.has(node.type);
}

type Variables = ReadonlyMap<string, string[]>;

function simpleCommandOf(
  node: Command | null,
  redirects: readonly Redirection[],
  variables: Variables,
): Omit<SimpleCommand, "isPiped" | "folders"> {
  const filesBehind = (operators: RegExp): Argument[] =>
    redirects.flatMap((redirect) => {
      if (redirect.type !== "Redirect" || !redirect.target || !operators.test(redirect.operator)) return [];
      const target = argumentOf(redirect.target, variables);
      const isDescriptor = redirect.operator.endsWith("&") && /^\d*-?$/.test(target.text);
      return isDescriptor || streams.test(target.text) ? [] : target;
    });
  const textOf = (redirect: Redirection): string => {
    if (redirect.type === "Redirect") return "";
    return redirect.type === "HereDoc" ? redirect.body.text : (redirect.target?.value ?? "");
  };
  return {
    assignments:
      node?.prefix.filter((item) => item.type === "Assignment").map(({ name, text }) => ({ name, text })) ?? [],
    words: [...(node?.name ? [node.name] : []), ...(node?.args ?? [])].map((word) =>
      word.type === "Word" ? argumentOf(word, variables) : { text: word.text, patterns: [], kind: "computed" },
    ),
    inputs: filesBehind(/</),
    outputs: filesBehind(/>/),
    document: redirects.map(textOf).join(""),
  };
}

function argumentOf(word: Word, variables: Variables): Argument {
  const parts = (word.parts ?? []).flatMap<WordPart>((part) => (part.type === "DoubleQuoted" ? part.parts : part));
  let patterns = [word.parts ? "" : escapeGlob(word.value)];
  for (const [index, part] of parts.entries()) {
    // What is computed at a path's start is most often the working folder.
    const endings = patternsOf(part, variables) ?? [index === 0 ? "." : ""];
    patterns = patterns.flatMap((start) => endings.map((end) => start + end)).slice(0, limits.shellAlternatives);
  }
  const home = /^~(\/|$)/.test(word.text) ? variables.get("HOME")?.at(-1) : undefined;
  if (home) patterns = patterns.map((pattern) => home + pattern.slice(1));
  // The shell also expands `~user`, `a=~` and, if it is zsh, `=program`.
  const isComputed =
    parts.some(({ type }) => !/Quoted$|Literal|Glob/.test(type)) || (!home && /^[~=]./.test(word.text));
  const hasWildcard = parts.some(({ type }) => type.endsWith("Glob"));
  return { text: word.value, patterns, kind: isComputed ? "computed" : hasWildcard ? "wildcard" : "literal" };
}

function patternsOf(part: WordPart, variables: Variables): string[] | undefined {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return [escapeGlob(part.value)];
    case "Glob":
    case "ExtendedGlob":
      return [part.text];
    case "BraceExpansion":
      return part.text.slice(1, -1).split(",");
    case "SimpleExpansion":
      return variables.get(part.text.slice(1));
    case "ParameterExpansion":
      return variables.get(part.parameter);
    default:
      return undefined;
  }
}

/** Resolves where these paths lead from each of these folders. */
export function pathsFrom(folders: string[], paths: string[]): string[] {
  return paths.flatMap((path) => (path.startsWith("/") ? path : folders.map((folder) => `${folder}/${path}`)));
}

export function escapeGlob(text: string): string {
  return text.replace(/[\\*?[\]{}()|!]/g, "\\$&");
}

export function literal(text: string): Argument {
  return { text, patterns: [escapeGlob(text)], kind: "literal" };
}
