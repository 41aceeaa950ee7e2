import type { ResolvedPath } from "../tools/resolved-path.ts";
import type { ToolContext } from "../tools/tool.ts";
import { fileUseOf, gitArguments, inOwnFolder, showsFiles } from "./file-use.ts";
import { guardedBelow, placesOf, shownByGit } from "./named-files.ts";
import type { CommandAccess, Guard, Step } from "./policy.ts";
import { onlyReads } from "./read-only.ts";
import { type Argument, escapeGlob, literal, parseScript, type SimpleCommand } from "./shell.ts";
import { hasKnownProgram, innerCommandsOf, lineOf, programOf, withoutHarmlessWrappers } from "./wrappers.ts";

/** These variables change no program's choice of what to run or to load. */
const harmlessVariables = /^(CI|LANG|LC_\w+|TZ|TERM|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_LOG|RUST_BACKTRACE)$/;

/** Finds out what a command would run and which files it would touch, without running it. */
export async function commandAccess(
  command: string,
  context: ToolContext,
  cwd = context.folder,
): Promise<CommandAccess> {
  const { home } = context;
  const script = parseScript(command, home, [escapeGlob(cwd)]);
  const inner = script.commands.map((each) => innerCommandsOf(each, home));
  const all = [...script.commands, ...inner.flatMap(({ commands }) => commands)];
  const scriptContext = { ...context, passesNames: passesNames(all, home) };
  const steps: Step[] = [];
  for (const [index, each] of script.commands.entries()) {
    steps.push(await stepOf(each, inner[index]?.commands ?? [], scriptContext));
  }
  const findActs = (each: SimpleCommand): boolean =>
    programOf(each) === "find" && each.words.some(({ text }) => /^-(exec|ok|delete|fp|fls)/.test(text));
  const hasUnknownFile = ({ inputs, outputs }: SimpleCommand): boolean =>
    [...inputs, ...outputs].some(({ kind }) => kind === "computed");
  return {
    kind: "command",
    command: command.trim(),
    steps,
    isPlain: script.isPlain && !script.commands.some((each) => findActs(each) || hasUnknownFile(each)),
    isComplete: [script, ...inner].every(({ isComplete }) => isComplete) && script.commands.every(hasKnownProgram),
  };
}

interface ScriptContext extends ToolContext {
  /** Some command shows files whose names another one gives it, as in `find . | xargs cat`. */
  passesNames: boolean;
}

function passesNames(commands: SimpleCommand[], home: string): boolean {
  const shows = (command: SimpleCommand): boolean => showsFiles.has(programOf(command));
  const isGivenNames = ({ words }: SimpleCommand): boolean =>
    words.some(({ kind, text, patterns }) => text === "{}" || (kind === "computed" && patterns.includes(".")));
  return commands.some((each) =>
    programOf(each) === "xargs" ? innerCommandsOf(each, home).commands.some(shows) : shows(each) && isGivenNames(each),
  );
}

async function stepOf(command: SimpleCommand, inner: SimpleCommand[], context: ScriptContext): Promise<Step> {
  const words = withoutHarmlessWrappers(command.words);
  const assignments = command.assignments.filter(({ name }) => !harmlessVariables.test(name));
  const targets = (args: Argument[]): Promise<ResolvedPath[]> => placesOf(args, command.folders, context);
  const uses = [];
  for (const each of [command, ...inner]) uses.push(await filesOf(each, context));
  const operands = await targets(words.slice(1).filter(({ kind }) => kind === "wildcard"));
  // A wildcard could match a file whose name reads as an option.
  const hasOnlyFiles = !operands.some(({ given }) => given.includes("/-"));
  const isBareCd = programOf({ words }) === "cd" && words.length === 1;
  const isHarmless = words.length === 0 || (onlyReads(words) && hasOnlyFiles && !isBareCd);
  return {
    line: [...assignments.map(({ text }) => text), lineOf(words)].join(" ").trim(),
    spellings: [command, ...inner].flatMap(spellingsOf),
    onlyReads: isHarmless && assignments.length === 0,
    reads: uses.flatMap(({ reads }) => reads),
    writes: uses.flatMap(({ writes }) => writes),
    mayChange: uses.flatMap(({ mayChange }) => mayChange),
    lists: uses.flatMap(({ lists }) => lists),
    inputs: await targets(command.inputs),
    outputs: await targets(command.outputs),
  };
}

/**
 * Gives the same command as it may stand in a rule: as written, by its program's name alone, and without git's options.
 */
function spellingsOf(command: SimpleCommand): string[] {
  const [program, args] = [literal(programOf(command)), command.words.slice(1)];
  const assigned = [...command.assignments.map(({ text }) => literal(text)), ...command.words];
  const shortened = program.text === "git" ? [[program, ...gitArguments(args)]] : [];
  return [...new Set([assigned, command.words, [program, ...args], ...shortened].map(lineOf))];
}

type Files = Pick<Step, "reads" | "writes" | "mayChange" | "lists">;

async function filesOf(typed: SimpleCommand, context: ScriptContext): Promise<Files> {
  const { guards, passesNames } = context;
  const command = inOwnFolder(typed);
  const { recursion, isGuessed, keepsReads, ...use } = fileUseOf(command);
  const named = (args: Argument[]): Promise<ResolvedPath[]> => placesOf(args, command.folders, context);
  const redirected = (args: Argument[]): Promise<ResolvedPath[]> => placesOf(args, typed.folders, context);
  const reached = async (args: Argument[], guard?: Guard): Promise<ResolvedPath[]> => {
    if (isGuessed) {
      // A bare word is most often a subcommand, a target or a branch, unless a file has that name.
      const isBare = ({ text }: Argument): boolean => /^[\w:-]+$/.test(text);
      const files = (await named(args.filter(isBare))).filter(({ exists, isFolder }) => exists && !isFolder);
      return [...files, ...(await named(args.filter((arg) => !isBare(arg))))];
    }
    const targets = await named(args);
    // To git grep, a word that is no file is a revision or a pattern, and may lead anywhere.
    if (recursion && programOf(command) === "git" && targets.some(({ exists }) => !exists))
      targets.push(...(await named([literal(".")])));
    return recursion && guard ? [...targets, ...(await guardedBelow(targets, recursion, guard, context))] : targets;
  };
  const passed = passesNames ? (programOf(command) === "echo" ? command.words.slice(1) : use.lists) : [];
  const reads = await reached([...use.reads, ...passed], guards.read);
  // A copy goes through its sources, and not through the folder that it fills.
  const changed = await reached(use.writes, use.reads.length > 0 ? undefined : guards.edit);
  const writes = [...changed, ...(await redirected(command.outputs))];
  return {
    reads: [...reads, ...(await redirected(command.inputs)), ...(await shownByGit(command, context))],
    writes,
    mayChange: keepsReads ? writes : [...reads, ...writes],
    lists: await named([...use.lists, literal(".")]),
  };
}
