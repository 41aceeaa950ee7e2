import { type Argument, literal, pathsFrom, type SimpleCommand } from "./shell.ts";
import { programOf } from "./wrappers.ts";

/** This says which files below a folder a command goes through. */
export interface Recursion {
  includes: string[];
  excludes: string[];
  skipsHidden: boolean;
  skipsIgnored: boolean;
}

/** This says what a command does with the files that it names, as far as its program is known. */
export interface FileUse {
  /** These files' content may be shown or copied. A program that is not known is taken to read all that it names. */
  reads: Argument[];
  writes: Argument[];
  /** Only these files' names, sizes and times are looked at. */
  lists: Argument[];
  recursion: Recursion | null;
  /** The command's words need not be files at all, as `build` in `npm run build`. */
  isGuessed: boolean;
  /** The command is known to change none of the files that it reads. */
  keepsReads: boolean;
}

const setOf = (names: string): Set<string> => new Set(names.split(" "));
const printers = setOf("echo printf tr which basename dirname");
const listers = setOf("ls cd stat du test [ realpath readlink tree");
const writers = setOf("rm rmdir unlink shred mv touch mkdir tee truncate chmod chown");
const copiers = setOf("cp rsync install ln scp");
const searchers = setOf("grep egrep fgrep rg ag ack");
const interpreters = /^(python[\d.]*|node|deno|bun|ruby|perl|php|g?awk)$/;

/** These programs show whatever file they are given, also one whose name comes from another command. */
export const showsFiles = setOf("cat tac head tail nl sed awk cut sort strings base64 xxd od grep egrep rg cp");

const everything: Recursion = { includes: [], excludes: [], skipsHidden: false, skipsIgnored: false };
const nothing: FileUse = { reads: [], writes: [], lists: [], recursion: null, isGuessed: false, keepsReads: false };
const here = literal(".");

export function fileUseOf(command: SimpleCommand): FileUse {
  const program = programOf(command);
  const args = command.words.slice(1);
  const use = (given: Partial<FileUse>): FileUse => ({ ...nothing, ...given });
  const has = (option: RegExp): boolean => args.some(({ text }) => option.test(text));
  const operands = operandsOf(args);

  if (printers.has(program)) return use({});
  if (listers.has(program)) return use({ lists: operands.length > 0 || program === "cd" ? operands : [here] });
  if (program === "find") return use(findUse(args));
  if (program === "git") return use(gitUse(args));
  if (searchers.has(program)) return use(searchUse(program, args, command.isPiped));
  // The first operand of jq is a filter, such as `.env`.
  if (program === "jq" && !has(/^(-[a-zA-Z]*f|--\w*-?file)/)) return use({ reads: operands.slice(1) });
  const isRecursive = has(/^(-[a-zA-Z]*[rRa]|--recursive|--archive)/);
  if (writers.has(program))
    return use({ writes: operands, recursion: isRecursive || program === "mv" ? everything : null });
  const { values, rest } = takeOptions(args, /^(--exclude|-x)$/);
  const recursion = /^(tar|7z)$/.test(program) || isRecursive ? { ...everything, excludes: values(/./) } : null;
  const files = operandsOf(rest);
  if (copiers.has(program)) return use({ reads: files.slice(0, -1), writes: files.slice(-1), recursion });
  if (/^(tar|7z|zip|diff)$/.test(program))
    return use({ reads: files, recursion: has(/^-?x|^--extract/) ? null : recursion });

  const code = interpreters.test(program) ? [command.document, ...args.map(({ text }) => text)].join("\n") : "";
  const quoted = [...code.matchAll(/["'`]([^"'`\s]+)(?=["'`])/g)].map(([, text = ""]) => literal(text));
  const editsInPlace = /^(sed|perl)$/.test(program) && has(/^(-[a-zA-Z]*i|--in-target)/);
  const written = program === "dd" ? args.filter(({ text }) => text.startsWith("of=")).flatMap(tailOf) : [];
  const reads = [...operands, ...args.flatMap(tailOf), ...quoted];
  return use({ reads, writes: editsInPlace ? operands : written, isGuessed: true });
}

function operandsOf(args: Argument[]): Argument[] {
  const end = args.findIndex(({ text }) => text === "--");
  return args.filter(({ text }, at) => !text.startsWith("-") || (end !== -1 && at > end));
}

/** Gives the path in `--file=path`, `@path` or `HEAD:path`. */
function tailOf(arg: Argument): Argument[] {
  const patterns = arg.patterns.flatMap((pattern) => /[=@:]([^=@:]+)$/.exec(pattern)?.[1] ?? []);
  return patterns.length > 0 ? [{ ...arg, patterns }] : [];
}

/** Separates the options that take a value, written as `--name value` or `--name=value`, from the other words. */
export function takeOptions(args: Argument[], names: RegExp): { values(name: RegExp): string[]; rest: Argument[] } {
  const taken: [name: string, value: string][] = [];
  const rest: Argument[] = [];
  const words = args.values();
  for (const arg of words) {
    const [, name = "", value] = /^(--[\w-]+|-\w+)(?:=(.*))?$/s.exec(arg.text) ?? [];
    if (names.test(name)) taken.push([name, value ?? words.next().value?.text ?? ""]);
    else rest.push(arg);
  }
  return { rest, values: (wanted) => taken.filter(([name]) => wanted.test(name)).map(([, value]) => value) };
}

function searchUse(program: string, args: Argument[], isPiped: boolean): Partial<FileUse> {
  const isGrep = program.endsWith("grep");
  const { values, rest } = takeOptions(
    args,
    isGrep
      ? /^(-[ABCm]|-[a-zA-Z]*e|--regexp|--include|--exclude(-dir)?)$/
      : /^(-[ABCmgtT]|-[a-zA-Z]*e|--(regexp|i?glob|type))$/,
  );
  const has = (option: RegExp): boolean => rest.some(({ text }) => option.test(text));
  const operands = operandsOf(rest);
  const hasPatternOption = values(/^-\w*e$|regexp/).length > 0 || has(/^(-[a-zA-Z]*[ef]|--file)/);
  const named = hasPatternOption ? operands : operands.slice(1);
  if (isGrep && !has(/^(-[a-zA-Z]*[rR]|--(dereference-)?recursive|--directories|-d$)/)) return { reads: named };
  const paths = named.length > 0 ? named : [here];
  if (has(/^--files$/)) return { lists: paths };
  if (!isGrep && isPiped && named.length === 0) return {};
  const globs = values(/-g$|glob/);
  const includes = [...values(/include/), ...globs.filter((glob) => !glob.startsWith("!"))];
  const excludes = [...values(/exclude/), ...globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1))];
  // A glob that names a file makes ripgrep search it, hidden or ignored as it may be.
  const skips = program === "rg" && includes.length === 0 && !has(/^(-[a-zA-Z]*u|--unrestricted)/);
  const skipsHidden = skips && !has(/^(--hidden|-\w*\.)/);
  return { reads: paths, recursion: { includes, excludes, skipsHidden, skipsIgnored: skips && !has(/^--no-ignore/) } };
}

function findUse(args: Argument[]): Partial<FileUse> {
  const firstTest = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const roots = firstTest === -1 ? args : args.slice(0, firstTest);
  const texts = args.map(({ text }) => text);
  const namesAfter = (isNegated: boolean): string[] =>
    texts.filter(
      (_, at) => /^-i?name$/.test(texts[at - 1] ?? "") && /^(!|-not)$/.test(texts[at - 2] ?? "") === isNegated,
    );
  // Beside -prune, a name says what is left out and not what is wanted.
  const recursion = {
    ...everything,
    includes: texts.includes("-prune") ? [] : namesAfter(false),
    excludes: namesAfter(true),
  };
  return { [texts.includes("-delete") ? "writes" : "lists"]: roots.length > 0 ? roots : [here], recursion };
}

/** Leaves out the options that come before git's subcommand. */
export function gitArguments(args: Argument[]): Argument[] {
  const { rest } = takeOptions(args, /^(--git-dir|--work-tree)$/);
  const start = rest.findIndex(({ text }, at) => !text.startsWith("-") && !/^-[cC]$/.test(rest[at - 1]?.text ?? ""));
  return start === -1 ? [] : rest.slice(start);
}

/** Gives the same command, in the folders that git's `-C` leads to. */
export function inOwnFolder(command: SimpleCommand): SimpleCommand {
  if (programOf(command) !== "git") return command;
  const args = command.words.slice(1);
  const options = args.slice(0, args.length - gitArguments(args).length);
  const targets = options.filter((_, at) => options[at - 1]?.text === "-C");
  return { ...command, folders: targets.reduce((from, { patterns }) => pathsFrom(from, patterns), command.folders) };
}

/** These subcommands make or fill a file or a folder that they are given. */
const gitFillers = setOf("archive bundle clone config format-patch init merge-file submodule worktree");

function gitUse(all: Argument[]): Partial<FileUse> {
  const [subcommand = here, ...args] = gitArguments(all);
  const { rest } = takeOptions(args, /^(-a?m|--message)$/);
  const operands = operandsOf(rest);
  const isCached = args.some(({ text }) => /^--(cached|staged)$/.test(text));
  // What is checked out may be a branch.
  if (subcommand.text === "checkout") return { writes: operands, isGuessed: true };
  if (/^(rm|mv|restore)$/.test(subcommand.text)) return isCached ? { lists: operands } : { writes: operands };
  if (/^(status|ls-files|check-ignore)$/.test(subcommand.text))
    return { lists: operands.length > 0 ? operands : [here] };
  if (subcommand.text !== "grep") {
    const keepsReads = !gitFillers.has(subcommand.text) && !args.some(({ text }) => text.startsWith("--output"));
    return { reads: [...operands, ...operands.flatMap(tailOf)], isGuessed: true, keepsReads };
  }
  const excludes = operands.flatMap(({ text }) => /^:[!^](.+)/.exec(text)?.[1] ?? []);
  const paths = operands.slice(1).filter(({ text }) => !text.startsWith(":"));
  const skipsIgnored = !args.some(({ text }) => /^--no-(index|exclude-standard)$/.test(text));
  const includes = paths.every(({ text }) => /^\*[^/]*$/.test(text)) ? paths.map(({ text }) => text) : [];
  return { reads: paths.length > 0 ? paths : [here], recursion: { ...everything, includes, excludes, skipsIgnored } };
}
