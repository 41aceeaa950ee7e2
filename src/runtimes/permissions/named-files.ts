import { execFile } from "node:child_process";
import { type Dirent, existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import picomatch from "picomatch";
import { limits } from "../../chat/limits.ts";
import { formatCount } from "../../wording/amounts.ts";
import { isGuarded, locateAsTyped, placeBelow, type ResolvedPath } from "../tools/resolved-path.ts";
import { withinTimeLimit } from "../tools/time-limit.ts";
import type { ToolContext } from "../tools/tool.ts";
import { filesUnder, walk } from "../tools/walk.ts";
import { gitArguments, type Recursion, takeOptions } from "./file-use.ts";
import type { Guard } from "./policy.ts";
import { type Argument, literal, pathsFrom, type SimpleCommand } from "./shell.ts";
import { programOf } from "./wrappers.ts";

/** Finds the files that words name, from each of the folders that their command may run in. */
export async function placesOf(args: Argument[], folders: string[], { folder }: ToolContext): Promise<ResolvedPath[]> {
  const patterns = args.flatMap((arg) => arg.patterns).filter(({ length }) => length > 0 && length <= limits.pathChars);
  const targets: ResolvedPath[] = [];
  for (const pattern of new Set(pathsFrom(folders, patterns))) {
    for (const path of await expand(pattern)) targets.push(await locateAsTyped(folder, path));
  }
  return targets;
}

/** Gives the paths that the shell makes of an absolute pattern. One that matches nothing stays as it is. */
export async function expand(pattern: string): Promise<string[]> {
  let paths = [""];
  for (const segment of pattern
    .replace(/\/\*\*$/, "/*")
    .split("/")
    .filter(Boolean)) {
    // In zsh, which may be the agent's shell, `**` stands for any number of folders.
    if (segment === "**") {
      paths = await withSubfolders(paths);
      continue;
    }
    const plain = segment.replace(/\\(.)/gs, "$1");
    const matches = /[*?[(]/.test(segment.replace(/\\./gs, "")) ? picomatch(segment, { nonegate: true }) : null;
    const next: string[] = [];
    for (const path of paths) {
      const names = matches ? await readdir(path || "/").catch(() => []) : [];
      const found = matches ? withinTimeLimit(() => names.filter((name) => matches(name))) : [];
      for (const name of found.length > 0 ? found : [plain]) next.push(`${path}/${name}`);
      if (next.length > limits.checkedFiles) throw tooMany();
    }
    paths = next;
  }
  return paths.map((path) => path || "/");
}

async function withSubfolders(roots: string[]): Promise<string[]> {
  const folders = [...roots];
  const list = async (folder: string): Promise<Dirent[]> =>
    (await entriesOf(folder || "/")).filter((entry) => entry.isDirectory() && !entry.name.startsWith("."));
  for (const root of roots) {
    for await (const { path } of walk(root, list)) if (folders.push(path) > limits.checkedFiles) throw tooMany();
  }
  return folders;
}

/** Finds the files below these folders that a command would go through, and that a rule guards. */
export async function guardedBelow(
  roots: ResolvedPath[],
  recursion: Recursion,
  guard: Guard,
  context: ToolContext,
): Promise<ResolvedPath[]> {
  const anyOf = (globs: string[]): picomatch.Matcher =>
    picomatch(
      globs.map((glob) => `**/${glob.replace(/^\.?\/|\/$/g, "")}`).flatMap((it) => [it, `${it}/**`]),
      { dot: true },
    );
  const [isIncluded, isExcluded] = [anyOf(recursion.includes), anyOf(recursion.excludes)];
  // Outside a repository, ripgrep pays no heed to .gitignore.
  const skipsIgnored = recursion.skipsIgnored && existsSync(join(context.folder, ".git"));
  const found: ResolvedPath[] = [];
  let seen = 0;
  for (const root of roots.filter(({ isFolder }) => isFolder)) {
    const isLeftOut = (path: string): boolean => {
      if (++seen > limits.checkedFiles) throw tooMany();
      context.signal.throwIfAborted();
      const isHidden = recursion.skipsHidden && /(^|\/)\./.test(path);
      return isHidden || isExcluded(path) || isExcluded(join(root.inFolder ?? "", path));
    };
    const isWanted = (path: string): boolean =>
      !isLeftOut(path) && (recursion.includes.length === 0 || isIncluded(path)) && isGuarded(root, path, guard);
    const list = async (folder: string): Promise<Dirent[]> =>
      (await entriesOf(folder)).filter((entry) => {
        const path = relative(root.path, join(folder, entry.name));
        return entry.isDirectory() ? !isLeftOut(path) : entry.isFile() && isWanted(path);
      });
    if (skipsIgnored) {
      for await (const path of filesUnder(root, isWanted, context.signal)) found.push(placeBelow(root, path));
    } else {
      for await (const { path, isFolder } of walk(root.path, list)) if (!isFolder) found.push(placeBelow(root, path));
    }
  }
  return found;
}

function entriesOf(folder: string): Promise<Dirent[]> {
  return readdir(folder, { withFileTypes: true }).catch(() => []);
}

function tooMany(): Error {
  const count = formatCount(limits.checkedFiles);
  return new Error(`This command reaches over ${count} files, too many to check against the user's rules. Narrow it.`);
}

/** A diff shows files that its command does not name, so git is asked which those are. */
export async function shownByGit(command: SimpleCommand, context: ToolContext): Promise<ResolvedPath[]> {
  const { guards } = context;
  if (!guards.read || programOf(command) !== "git") return [];
  // Without these filters git names more files, but a value that was left behind would pass for a revision.
  const filters = /^(-[SG]|--(grep|author|committer|since|until|after|before|diff-filter))$/;
  const { rest } = takeOptions(gitArguments(command.words.slice(1)), filters);
  const [subcommand = "", ...args] = rest.map(({ text }) => text);
  const has = (option: RegExp): boolean => args.some((arg) => option.test(arg));
  const isSummary = has(/^(-s|--(no-patch|(short|num)?stat|name-only|name-status|quiet))$/);
  const showsLines = has(/^(-[pu]\d*$|-U|--patch|--unified|--cc$)/) || (subcommand !== "log" && !isSummary);
  if (!/^(diff|show|log)$/.test(subcommand) || !showsLines) return [];
  const scope = args.filter((arg) => /^([^-]|--$|-n?\d*$|--(cached|staged|all|no-index|max-count=\d+)$)/.test(arg));
  const names = ["--name-only", "-z", "--no-renames", ...(subcommand === "diff" ? [] : ["--format="])];
  const found: ResolvedPath[] = [];
  for (const cwd of await placesOf([literal(".")], command.folders, context)) {
    // Wherever it runs, a diff covers the whole repository, and names files from its top.
    const [toTop, listed] = await Promise.all([
      args.includes("--no-index") ? "" : outputOfGit(cwd, ["rev-parse", "--show-cdup"], context),
      outputOfGit(cwd, ["-c", "diff.relative=false", subcommand, ...names, ...scope], context),
    ]);
    const paths = [...new Set(listed.split("\0"))].map((name) =>
      resolve(cwd.path, toTop.trim(), name.replace(/^\n/, "")),
    );
    found.push(...paths.filter(guards.read).map((path) => placeBelow(cwd, path)));
  }
  return found;
}

/** What fails here fails in the agent's command too, which then shows nothing. */
async function outputOfGit(cwd: ResolvedPath, args: string[], { sandbox, env, signal }: ToolContext): Promise<string> {
  const plain = { command: "git", args: ["-C", cwd.path, "-c", "core.fsmonitor=", "--no-optional-locks", ...args] };
  const git = sandbox?.confine(plain) ?? plain;
  const running = promisify(execFile)(git.command, git.args, { env, signal, maxBuffer: limits.toolFileBytes });
  return String((await running.catch((error) => error)).stdout ?? "");
}
