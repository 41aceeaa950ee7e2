import { readFile, stat } from "node:fs/promises";
import { basename, resolve } from "node:path";
import { pathInside } from "../../base/paths.ts";
import { limits } from "../../chat/limits.ts";
import { type Argument, parseScript, type SimpleCommand } from "../../runtimes/permissions/shell.ts";
import { toRaw } from "../git/raw-paths.ts";
import { isWaiting, writtenBy } from "./command-targets.ts";

/** What a command and the scripts that it runs say that they do. */
export interface ScriptTargets {
  /** The files that they write under a fixed name, as raw paths from the folder. */
  files: string[];
  waits: boolean;
}

const lockFiles = new Map([
  ["npm", "package-lock.json"],
  ["pnpm", "pnpm-lock.yaml"],
  ["yarn", "yarn.lock"],
  ["bun", "bun.lock"],
]);
const shells = /^(sh|bash|zsh|dash|source|\.)$/;
const interpreters = /^(node|tsx|deno|bun|python[\d.]*|ruby|php)$/;

/** A name counts only as the argument of a call that writes, since a script also names the files that it reads. */
const writingCalls = [
  /\b(?:(?:write|append)(?:Text)?File|createWriteStream|unlink|rm)(?:Sync)?\(\s*["'`]([^"'`$]+)["'`]\s*[,)]/g,
  /\b(?:File\.write|Bun\.write|file_put_contents|os\.remove|\.to_csv)\(\s*["']([^"'$#]+)["']\s*[,)]/g,
  /\bf?open\(\s*["']([^"'$#]+)["']\s*,\s*(?:mode=)?["'][wax]/g,
  /\bPath\(\s*["']([^"']+)["']\s*\)\.(?:write_|unlink|touch)/g,
];

/** Follows package scripts, shell scripts and programs for an interpreter, and runs none of them. */
export async function readScriptTargets(command: string, folder: string, home: string): Promise<ScriptTargets> {
  const files = new Set<string>();
  let waits = false;
  let scriptsLeft: number = limits.namedFiles;

  const note = (from: string, name: string): void => {
    const path = pathInside(resolve(from, name), folder);
    if (path && files.size < limits.namedFiles) files.add(toRaw(path));
  };

  function readProgram(text: string, from: string): void {
    waits ||= /\b(sleep|setTimeout|setInterval)\(/.test(text);
    for (const call of writingCalls) for (const [, name = ""] of text.matchAll(call)) note(from, name);
  }

  async function readShell(text: string, start: string): Promise<void> {
    if (text === "" || scriptsLeft-- <= 0) return;
    for (const part of parseScript(text, home, ["/."]).commands) {
      const from = resolve(start, (part.folders.at(-1) ?? "").replace(/^\/\.(\/|$)/, ""));
      waits ||= isWaiting(part);
      for (const name of writtenBy(part).flatMap(namesOf)) note(from, name);
      await follow(part, from);
    }
  }

  async function follow({ words, document }: SimpleCommand, from: string): Promise<void> {
    const [name = "", ...rest] = words.map(({ text }) => text);
    const program = basename(name);
    const operands = rest.filter((word) => !word.startsWith("-"));
    const [first = "", second = ""] = operands;
    const lockFile = lockFiles.get(program);
    if (lockFile && /^(i|install|add|remove|uninstall|update)$/.test(first)) {
      for (const file of second ? [lockFile, "package.json"] : [lockFile]) note(from, file);
    } else if (lockFile) {
      const script = /^run(-script)?$/.test(first) ? second : first;
      const scripts = packageScriptsIn(await readScript(resolve(from, "package.json")));
      for (const each of [`pre${script}`, script, `post${script}`]) await readShell(String(scripts[each] ?? ""), from);
    }
    if (shells.test(program) || interpreters.test(program)) {
      const isInline = rest.some((word) => /^(-l?c|-e|--eval)$/.test(word));
      const text = isInline ? first : first ? await readScript(resolve(from, first)) : document;
      await (shells.test(program) ? readShell : readProgram)(text, from);
    } else if (name.includes("/")) {
      const text = await readScript(resolve(from, name));
      await (/^#!.*\b(ba|z|da)?sh\b/.test(text) ? readShell : readProgram)(text, from);
    }
  }

  await readShell(command, folder);
  return { files: [...files], waits };
}

/** A variable that the script itself sets, as in a loop, has known values. */
function namesOf(word: Argument | null): string[] {
  if (word?.kind === "literal") return [word.text];
  return word?.patterns.filter((pattern) => !/[*?[\\]/.test(pattern)) ?? [];
}

/** Returns nothing for what is no small file, such as a pipe, whose read would never end. */
async function readScript(path: string): Promise<string> {
  const stats = await stat(path).catch(() => null);
  return stats?.isFile() && stats.size <= limits.scriptBytes ? readFile(path, "utf8").catch(() => "") : "";
}

function packageScriptsIn(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text).scripts ?? {};
  } catch {
    return {};
  }
}
