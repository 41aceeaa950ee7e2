import { oneLine, shorten } from "../base/text.ts";
import { limits } from "../chat/limits.ts";

/** Adds as many of the folders above as tell this one from its namesakes: "app (client-a)". */
export function nameAmongNamesakes(name: string, path: string, namesakes: readonly string[]): string {
  const stepsTo = (folder: string): string[] => {
    const steps = stepsOf(folder);
    return steps.at(-1) === name ? steps.slice(0, -1) : steps;
  };
  const [own, others] = [stepsTo(path), namesakes.filter((other) => other !== path).map(stepsTo)];
  if (own.length === 0 || others.length === 0) return name;
  let depth = 1;
  const endOf = (steps: string[]): string => steps.slice(-depth).join("/");
  while (depth < own.length && others.some((steps) => endOf(steps) === endOf(own))) depth += 1;
  return shorten(oneLine(`${name} (${endOf(own)})`), limits.labelChars);
}

/**
 * Returns the name for a new project in `path`, which would otherwise be `name` like those in folders of the same name.
 */
export function nameAmongFolders(name: string, path: string, folders: readonly string[]): string {
  const own = stepsOf(path).at(-1);
  const namesakes = folders.filter((folder) => stepsOf(folder).at(-1) === own);
  return nameAmongNamesakes(name, path, namesakes);
}

/** Returns "Plan (fork)", then "Plan (fork 2)", and so on. */
export function titleOfFork(title: string, taken: ReadonlySet<string | null>): string {
  const { stem } = splitForkTitle(title);
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? " (fork)" : ` (fork ${number})`;
    const candidate = shorten(stem, limits.labelChars - suffix.length) + suffix;
    if (!taken.has(candidate)) return candidate;
  }
}

export function splitForkTitle(title: string): { stem: string; suffix: string } {
  const stem = title.replace(/ \(fork(?: \d+)?\)$/, "");
  return { stem, suffix: title.slice(stem.length) };
}

/** Splits at either slash, because an imported path may come from Windows. */
function stepsOf(path: string): string[] {
  return path.split(/[\\/]/).filter(Boolean);
}

/** Returns the name itself if none of the others has it, or else as in "Chrome on Linux (2)". */
export function numberedName(name: string, others: readonly { name: string }[]): string {
  const taken = new Set(others.map((other) => other.name));
  for (let number = 1; ; number++) {
    const suffix = number === 1 ? "" : ` (${number})`;
    const candidate = shorten(name, limits.labelChars - suffix.length) + suffix;
    if (!taken.has(candidate)) return candidate;
  }
}
