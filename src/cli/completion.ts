import type { Command, Option } from "commander";

export interface Candidate {
  word: string;
  description: string;
}

/**
 * Lists what may stand for the last of these words, which is the one being typed. With none, the shell completes file
 * names.
 */
export function candidatesFor(program: Command, words: readonly string[]): Candidate[] {
  const typed = words.at(-1) ?? "";
  let command = program;
  let operands = 0;
  let awaiting: Option | undefined;
  for (const word of words.slice(0, -1)) {
    if (word === "--") return [];
    // Bash makes three words of --name=value.
    if (awaiting) awaiting = word === "=" ? awaiting : undefined;
    else if (/^-./.test(word)) awaiting = optionTakingValue(command, word);
    else {
      const below = operands === 0 && command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
      if (below) command = below;
      else operands++;
    }
  }
  const [joined = "", flag] = /^(--[^=]+)=/.exec(typed) ?? [];
  const valued = flag ? optionTakingValue(command, flag) : awaiting;
  const all = valued ? choicesOf(valued.argChoices, joined) : wordsOf(command, typed, operands);
  return all.filter(({ word }) => word.startsWith(typed));
}

function wordsOf(command: Command, typed: string, operands: number): Candidate[] {
  if (typed.startsWith("-"))
    return optionsOf(command).flatMap(({ long, description }) => (long ? { word: long, description } : []));
  const below = operands === 0 ? command.createHelp().visibleCommands(command) : [];
  return [
    ...below.map((each) => ({ word: each.name(), description: each.description() })),
    ...choicesOf(command.registeredArguments[operands]?.argChoices),
  ];
}

function choicesOf(choices: readonly string[] = [], prefix = ""): Candidate[] {
  return choices.map((choice) => ({ word: prefix + choice, description: "" }));
}

function optionsOf(command: Command): Option[] {
  const help = command.createHelp();
  return [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
}

function optionTakingValue(command: Command, flag: string): Option | undefined {
  return optionsOf(command).find(({ long, short, required }) => required && (long === flag || short === flag));
}
