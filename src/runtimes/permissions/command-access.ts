import type { Place } from "../tools/place.ts";
import type { Workplace } from "../tools/tool.ts";
import { fileUseOf, gitArguments, showsFiles } from "./file-use.ts";
import { guardedBelow, placesOf, shownByGit } from "./named-files.ts";
import type { CommandAccess, Guard, Step } from "./policy.ts";
import { onlyReads } from "./read-only.ts";
import { type Argument, escapeGlob, literal, parseScript, type SimpleCommand } from "./shell.ts";
import { hasKnownProgram, innerCommandsOf, lineOf, programOf, withoutHarmlessWrappers } from "./wrappers.ts";

/** These change no program's choice of what to run or to load. */
const harmlessVariables = /^(CI|LANG|LC_\w+|TZ|TERM|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_LOG|RUST_BACKTRACE)$/;

/** Finds out what a command would run and which files it would touch, without running it. */
export async function commandAccess(
  command: string,
  workplace: Workplace,
  cwd = workplace.folder,
): Promise<CommandAccess> {
  const script = parseScript(command, workplace.home, [escapeGlob(cwd)]);
  const inner = script.commands.map((each) => innerCommandsOf(each, workplace.home));
  const all = [...script.commands, ...inner.flatMap(({ commands }) => commands)];
  const context = { ...workplace, passesNames: passesNames(all) };
  const steps: Step[] = [];
  for (const [index, each] of script.commands.entries()) {
    steps.push(await stepOf(each, inner[index]?.commands ?? [], context));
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

interface Context extends Workplace {
  /** Some command shows files whose names another one gives it, as in `find . | xargs cat`. */
  passesNames: boolean;
}

function passesNames(commands: SimpleCommand[]): boolean {
  const showing = commands.filter((each) => showsFiles.has(programOf(each)));
  const isGivenNames = ({ words }: SimpleCommand): boolean =>
    words.some(({ kind, text, patterns }) => text === "{}" || (kind === "computed" && patterns.includes(".")));
  return showing.some(isGivenNames) || (showing.length > 0 && commands.some((each) => programOf(each) === "xargs"));
}

async function stepOf(command: SimpleCommand, inner: SimpleCommand[], context: Context): Promise<Step> {
  const words = withoutHarmlessWrappers(command.words);
  const assignments = command.assignments.filter(({ name }) => !harmlessVariables.test(name));
  const places = (args: Argument[]): Promise<Place[]> => placesOf(args, command.folders, context);
  const uses = [];
  for (const each of [command, ...inner]) uses.push(await filesOf(each, context));
  const operands = await places(words.slice(1).filter(({ kind }) => kind === "wildcard"));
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
    lists: [...uses.flatMap(({ lists }) => lists), ...(await places([literal(".")]))],
    inputs: await places(command.inputs),
    outputs: await places(command.outputs),
  };
}

/** The same command as it may stand in a rule: as written, by its program's name alone, and without git's options. */
function spellingsOf(command: SimpleCommand): string[] {
  const [program, args] = [literal(programOf(command)), command.words.slice(1)];
  const assigned = [...command.assignments.map(({ text }) => literal(text)), ...command.words];
  const shortened = program.text === "git" ? [[program, ...gitArguments(args)]] : [];
  return [...new Set([assigned, command.words, [program, ...args], ...shortened].map(lineOf))];
}

async function filesOf(command: SimpleCommand, context: Context): Promise<Pick<Step, "reads" | "writes" | "lists">> {
  const { guards, passesNames } = context;
  const { recursion, ...use } = fileUseOf(command);
  const places = async (args: Argument[], guard?: Guard): Promise<Place[]> => {
    const named = await placesOf(args, command.folders, context);
    return recursion && guard ? [...named, ...(await guardedBelow(named, recursion, guard, context))] : named;
  };
  const passed = passesNames ? (programOf(command) === "echo" ? command.words.slice(1) : use.lists) : [];
  // A copy goes through its sources, and not through the folder that it fills.
  const writes = await places(use.writes, use.reads.length > 0 ? undefined : guards.edit);
  return {
    reads: [
      ...(await places([...use.reads, ...passed, ...command.inputs], guards.read)),
      ...(await shownByGit(command, context)),
    ],
    writes: [...writes, ...(await placesOf(command.outputs, command.folders, context))],
    lists: await places(use.lists),
  };
}
