import type { Dirent } from "node:fs";
import { dirname, join, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import { listFolder } from "./no-links.ts";
import { locate, type ResolvedPath } from "./resolved-path.ts";
import { readTextFile } from "./text-file.ts";
import { withinTimeLimit } from "./time-limit.ts";

interface IgnoreFile {
  folder: string;
  rules: Ignore;
}

/** Walks a folder depth first, without following links. `list` gives the entries of each folder that are to be visited. */
export async function* walk(
  folder: string,
  list: (folder: string) => Promise<Dirent[]>,
): AsyncGenerator<{ path: string; isFolder: boolean }> {
  for (const entry of await list(folder)) {
    // `join` would resolve a `..` by its text, which is wrong after a link.
    const path = `${folder.replace(/\/$/, "")}/${entry.name}`;
    yield { path, isFolder: entry.isDirectory() };
    if (entry.isDirectory()) yield* walk(path, list);
  }
}

/**
 * Lists the files under a folder, in order of name, without what git ignores. Links are not followed, so a search that was
 * allowed for one folder stays in it. `wanted` is given a file's path from that folder.
 */
export async function* filesUnder(
  root: ResolvedPath,
  wanted: (path: string) => boolean,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const depth = root.inFolder ? root.inFolder.split("/").length : 0;
  const parents = Array.from({ length: depth }, (_, index) => join(root.path, "../".repeat(depth - index)));
  const above = (await Promise.all(parents.map(ignoreFileIn))).flat();
  // A caller that names an ignored folder, such as node_modules, means to look inside.
  const inherited = withinTimeLimit(() => isIgnored(root.path, true, above)) ? [] : above;
  const ignoreFilesOf = new Map<string, IgnoreFile[]>();

  async function list(folder: string): Promise<Dirent[]> {
    signal.throwIfAborted();
    const ignoreFiles = [...(ignoreFilesOf.get(dirname(folder)) ?? inherited), ...(await ignoreFileIn(folder))];
    ignoreFilesOf.set(folder, ignoreFiles);
    const entries = await listFolder(folder).catch(() => []);
    const kept = withinTimeLimit(() =>
      entries.filter((entry) => {
        const path = join(folder, entry.name);
        if (entry.name === ".git" || isIgnored(path, entry.isDirectory(), ignoreFiles)) return false;
        return entry.isDirectory() || (entry.isFile() && wanted(relative(root.path, path)));
      }),
    );
    return kept.sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  for await (const { path, isFolder } of walk(root.path, list)) if (!isFolder) yield path;
}

async function ignoreFileIn(folder: string): Promise<IgnoreFile[]> {
  try {
    const { path, inFolder } = await locate(folder, ".gitignore");
    if (inFolder === null) return [];
    const { text } = await readTextFile(path);
    return [{ folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) }];
  } catch {
    return [];
  }
}

/** The nearest file that has a rule for the path decides. */
function isIgnored(path: string, isFolder: boolean, ignoreFiles: IgnoreFile[]): boolean {
  const verdicts = ignoreFiles.map(({ folder, rules }) => rules.test(relative(folder, path) + (isFolder ? "/" : "")));
  return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}
