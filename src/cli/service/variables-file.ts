import { parseEnv } from "node:util";
import type { Environment } from "../../chat/config.ts";
import { Problem } from "../../chat/problem.ts";
import { readText, writePrivate } from "../../setup/data-folder.ts";

/** A service inherits no shell, so its keys wait in a file of NAME=value lines that only their owner can read. */

const lineEnd = /[\r\n]/;

export function readVariables(file: string): Environment {
  const text = readText(file);
  if (text === null) throw new Problem("invalid", `There is no file ${file}.`, "Check the path after --variables.");
  // Node 20 takes white space before a name or a comment for a part of the next name.
  const lines = text.split(lineEnd).map((line) => line.replace(/^\s+(?=$|#|(export\s+)?\w+\s*=)/, ""));
  return parseEnv(lines.join("\n")) as Environment;
}

/** Every other line of the file stays as it is. */
export function keepVariables(file: string, variables: [name: string, value: string][]): void {
  const names = new Set(variables.map(([name]) => name));
  const lines = (readText(file) ?? "# The service's variables. Install it again after a change.").split(lineEnd);
  const others = lines.filter((line) => !names.has(/^\s*(?:export\s+)?(\w+)\s*=/.exec(line)?.[1] ?? ""));
  writePrivate(file, [...others, ...variables.map(lineOf)].join("\n"));
}

function lineOf([name, value]: [string, string]): string {
  const quote = ["'", "`"].find((each) => !value.includes(each));
  if (quote && !value.includes("\n")) return `${name}=${quote}${value}${quote}`;
  throw new Problem("invalid", `${name} holds a line break or two kinds of quotes.`, "Correct it, or unset it.");
}
