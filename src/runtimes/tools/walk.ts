import { join, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import { listFolder } from "./no-links.ts";
import { locate, type Place } from "./place.ts";
import { readTextFile } from "./text-file.ts";
import { withinTimeLimit } from "./time-limit.ts";

interface IgnoreFile {
  folder: string;
  rules: Ignore;
}

/**
 * The files under a folder, in order of name, without what git ignores. Links are not followed, so a search that was
 * allowed for one folder stays in it. `wanted` is given a file's path from that folder.
 */
export async function* filesUnder(
  root: Place,
  wanted: (path: string) => boolean,
  signal: AbortSignal,
): AsyncGenerator<string> {
  async function* visit(folder: string, inherited: IgnoreFile[]): AsyncGenerator<string> {
    signal.throwIfAborted();
    const ignoreFiles = [...inherited, ...(await ignoreFileIn(folder))];
    const entries = await listFolder(folder).catch(() => []);
    const kept = withinTimeLimit(() =>
      entries.filter((entry) => {
        const path = join(folder, entry.name);
        if (entry.name === ".git" || isIgnored(path, entry.isDirectory(), ignoreFiles)) return false;
        return entry.isDirectory() || (entry.isFile() && wanted(relative(root.path, path)));
      }),
    );
    for (const entry of kept.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.isDirectory()) yield* visit(join(folder, entry.name), ignoreFiles);
      else yield join(folder, entry.name);
    }
  }

  const depth = root.inFolder ? root.inFolder.split("/").length : 0;
  const parents = Array.from({ length: depth }, (_, index) => join(root.path, "../".repeat(depth - index)));
  const above = (await Promise.all(parents.map(ignoreFileIn))).flat();
  // Whoever names an ignored folder, such as node_modules, means to look inside.
  yield* visit(root.path, withinTimeLimit(() => isIgnored(root.path, true, above)) ? [] : above);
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
