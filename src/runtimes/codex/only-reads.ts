import { resolve } from "node:path";
import { locate } from "../tools/place.ts";
import { commandsOf } from "./shell-words.ts";

/** The options with which each program neither writes, runs another, follows links, nor reads a list of files. */
const readers = new Map([
  ["cat", /^-[nbAvET]+$/],
  ["grep", /^-[rnilwcovhHEFABCem\d]+$/],
  ["head", /^-[nc]?\d*$/],
  ["ls", /^-[1lahtrSRFd]+$/],
  ["nl", /^-ba$/],
  ["pwd", /^-P$/],
  ["rg", /^(-[nilwcovFSsUNHABCegtm\d]+|--(files|hidden|glob|no-heading|line-number|files-with-matches|count))$/],
  ["sed", /^-n$/],
  ["tail", /^-[nc]?\d*$/],
  ["wc", /^-[lwcm]+$/],
]);

/** Codex has no tool for reading, so it reads with commands. True only where one surely reads, inside the folder. */
export async function onlyReads(script: string, cwd: string, folder: string): Promise<boolean> {
  const commands = commandsOf(script);
  if (!commands?.every(isReader)) return false;
  // Whatever is no option may be a path. A pattern that looks like one from elsewhere only costs a question.
  const paths = [".", ...commands.flatMap((words) => words.slice(1))];
  // After a link, ".." leads elsewhere than it seems to. So does a leading "=" in zsh.
  if (paths.some((path) => path.startsWith("=") || path.split("/").includes(".."))) return false;
  const places = await Promise.all(paths.map((path) => locate(folder, resolve(cwd, path)).catch(() => null)));
  return places.every((place) => typeof place?.inFolder === "string");
}

function isReader([program = "", ...args]: string[]): boolean {
  const options = readers.get(program);
  // Any other script of sed's could write or run something.
  const printsLines = args[0] === "-n" && /^\d+(,(\d+|\$))?p$/.test(args[1] ?? "");
  if (!options || (program === "sed" && !printsLines)) return false;
  return args.every((arg) => !arg.startsWith("-") || options.test(arg));
}
