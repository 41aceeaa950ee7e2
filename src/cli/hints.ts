import { cliCommand } from "../setup/cli-command.ts";
import { commandLine, type Invocation, withRunnableCommands } from "../wording/command-hints.ts";
import { withLocalTimes } from "../wording/local-times.ts";
import { localTime } from "./output.ts";

/** This is for our own sentences only. A chat's text and a call that awaits approval are printed as they are. */
export function hint(text: string): string {
  return withRunnableCommands(withLocalTimes(text, localTime), invocation());
}

/** Returns a command of ours, as the user of this one would type it. */
export function ownCommand(words: string): string {
  return commandLine(words, invocation());
}

function invocation(): Invocation {
  const end = process.argv.indexOf("--");
  return { cli: cliCommand(process.env), demo: process.argv.slice(0, end === -1 ? undefined : end).includes("--demo") };
}
