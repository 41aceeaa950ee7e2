import { lstat } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { limits } from "../../chat/limits.ts";
import { type Git, literal } from "./git.ts";

// A raw path is a path's bytes as Latin-1, so that a name in any encoding survives.

export function toRaw(path: string): string {
  return Buffer.from(path).toString("latin1");
}

export function fromRaw(path: string): string {
  return Buffer.from(path, "latin1").toString();
}

export function onDisk(folder: string, path: string): Buffer {
  return Buffer.from(`${toRaw(folder)}/${path}`, "latin1");
}

/** `a/b/c` gives `a`, `a/b` and `a/b/c`. */
export function withParents(path: string): string[] {
  return path.split("/").map((_, depth, steps) => steps.slice(0, depth + 1).join("/"));
}

/** Returns the records that a git command with `-z` prints. */
export async function readRecords(git: Git, args: string[], input: readonly string[] = []): Promise<string[]> {
  const output = await git.run(args, { input: joinRecords(input) });
  return output.toString("latin1").split("\0").slice(0, -1);
}

/** Visits the records of a long output, and lets the server do other work in between. */
export async function eachRecord(
  output: Buffer,
  visit: (record: string) => void,
  { end = "\0", encoding = "latin1" }: { end?: string; encoding?: BufferEncoding } = {},
): Promise<void> {
  for (let start = 0; start < output.length; await nextTurn()) {
    const next = output.indexOf(end, start + limits.gitSliceBytes) + 1 || output.length;
    for (const record of output.toString(encoding, start, next).split(end)) if (record) visit(record);
    start = next;
  }
}

/** Returns null where git is better asked about all files: for many paths, or for a name that no argument can hold. */
export function pathspecsFor(paths: readonly string[]): string[] | null {
  if (paths.length > limits.gitPathspecs || paths.some((path) => toRaw(fromRaw(path)) !== path)) return null;
  return paths.map((path) => literal(fromRaw(path)));
}

/** Tells whether no link lies on the way to a subfolder. A real path would also differ by the disk's own spelling. */
export async function isPlainFolder(folder: string, path: string): Promise<boolean> {
  const steps = await Promise.all(withParents(path).map((step) => lstat(onDisk(folder, step)).catch(() => null)));
  return steps.every((stats) => stats?.isDirectory());
}

export function joinRecords(records: readonly string[]): Buffer {
  return Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1");
}

export interface IndexEntry {
  mode: string;
  id: string;
  /** In a conflict, 2 is our side and 3 is theirs. */
  stage: number;
  path: string;
  /** It is a side of a conflict that has been resolved since. */
  isSettled: boolean;
}

export async function readIndex(
  git: Git,
  ...which: ("--stage" | "--unmerged" | "--resolve-undo")[]
): Promise<IndexEntry[]> {
  return (await readRecords(git, ["ls-files", "-z", "-t", ...which])).map((record) => {
    const tab = record.indexOf("\t");
    const [tag, mode = "", id = "", stage] = record.slice(0, tab).split(" ");
    return { mode, id, stage: Number(stage), path: record.slice(tab + 1), isSettled: tag === "U" };
  });
}
