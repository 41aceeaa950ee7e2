import type { FileChange, FileChanges } from "../../chat/changes.ts";
import { limits } from "../../chat/limits.ts";
import { decodeText } from "../../text/decoding.ts";
import { failureOf, type Git, literal } from "./git.ts";

/** Overrides every setting that would run a program or change the output's form. */
const plainly = [
  ...["--no-ext-diff", "--no-textconv", "--no-renames", "--no-color"],
  ...["--ignore-submodules=dirty", "--submodule=short", "--no-relative"],
];
const settings = [
  `core.bigFileThreshold=${limits.comparedFileBytes}`,
  "diff.autoRefreshIndex=true",
  "diff.suppressBlankEmpty=false",
].flatMap((setting) => ["-c", setting]);

const statuses: Record<string, FileChange["status"]> = { A: "added", D: "deleted" };

export interface DiffPart {
  path?: string;
  /** The answer may be cut after this much, though never within the list of files. */
  patchBytes?: number;
}

/** Returns what `git diff` makes of its `operands`, in all files or in one. No change lies outside of `scope`. */
export async function readDiff(
  git: Git,
  operands: string[],
  { path, patchBytes }: DiffPart = {},
  scope = ["."],
): Promise<FileChanges> {
  const { lists, patches } = await runDiff(git, [...operands, "--", ...(path ? [literal(path)] : scope)], patchBytes);
  const all = parseLists(lists);
  const files = all.slice(0, limits.changedFiles).map((file, index) => ({ ...file, patch: patches[index] ?? null }));
  const has = (wanted: FileChange["status"]): boolean => files.some(({ status }) => status === wanted);
  const renames =
    has("added") && has("deleted") ? await readRenames(git, [...operands, "--", ...scope]) : new Map<string, never>();
  return {
    files: files.map((file) => (renames.has(file.path) ? { ...file, renamedFrom: renames.get(file.path) } : file)),
    omitted: all.length - files.length,
  };
}

async function runDiff(
  git: Git,
  more: string[],
  most = Number.POSITIVE_INFINITY,
): Promise<{ lists: string; patches: string[] }> {
  const args = ["diff", ...plainly, "--unified=3", "--raw", "--numstat", "-z", ...more];
  const result = await git.with({}, settings).attempt(args, { maxBytes: Math.min(most, limits.diffBytes) });
  if (result.code !== 0 && !result.isCut) throw failureOf(args, result);
  // The lists come first, and an empty field parts them from the patches.
  const end = result.output.indexOf("\0\0");
  if (end === -1 && result.isCut && most < limits.diffBytes) return runDiff(git, more, most * 4 + 1024);
  const patches = end === -1 ? [] : splitPatches(result.output.toString("latin1", end + 2));
  if (result.isCut) patches.pop();
  return { lists: result.output.toString("utf8", 0, end === -1 ? undefined : end + 1), patches };
}

/**
 * Renames are keyed by their new paths. They are read apart from the list, because a commit or a restore takes each
 * path by itself.
 */
async function readRenames(git: Git, operands: string[]): Promise<Map<string, FileChange["renamedFrom"]>> {
  const onlyRenames = ["--find-renames", "--no-rename-empty", "--diff-filter=R"];
  const { lists, patches } = await runDiff(git, [...onlyRenames, ...operands]);
  const records = [...lists.matchAll(/\0([\d-]+)\t([\d-]+)\t\0([^\0]*)\0([^\0]*)/g)];
  return new Map(
    records.map(([, added, removed, path = "", newPath = ""], index) => {
      const lines = added === "-" ? null : { added: Number(added), removed: Number(removed) };
      return [newPath, { path, lines, patch: patches[index] ?? null }];
    }),
  );
}

/** One side of a change, as in `100644 <object id>`. A mode of zeros is no file, and an id of zeros is the disk's. */
type Side = string;

export interface RawChange {
  /** Its bytes as Latin-1, so that a name in any encoding survives. */
  path: string;
  before: Side;
  after: Side;
}

/** Returns the same files as `readDiff` lists, with what git holds of each. */
export async function readRawDiff(
  git: Git,
  operands: string[],
  path?: string,
  scope: string[] = [],
): Promise<RawChange[]> {
  const pathspecs = path ? [literal(path)] : scope;
  const args = ["diff", ...plainly, "--raw", "--no-abbrev", "-z", ...operands, "--", ...pathspecs];
  return parseRaw(await git.with({}, settings).run(args));
}

/** Returns the files whose times, size or mode are not those in the index. They may have been only touched. */
export async function readTouched(git: Git): Promise<RawChange[]> {
  return parseRaw(await git.run(["diff-files", "--raw", "-z", "--relative", "--ignore-submodules=dirty"]));
}

function parseRaw(output: Buffer): RawChange[] {
  const records = output.toString("latin1").matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]*)\0/g);
  return [...records].map(([, oldMode, newMode, oldId, newId, path = ""]) => ({
    path,
    before: `${oldMode} ${oldId}`,
    after: `${newMode} ${newId}`,
  }));
}

function parseLists(lists: string): Omit<FileChange, "patch">[] {
  const files = new Map<string, Omit<FileChange, "patch">>();
  const records = lists.matchAll(/:[^\0]* (\w)\0([^\0]*)\0|([\d-]+)\t([\d-]+)\t([^\0]*)\0/gy);
  for (const [, letter = "", path, added, removed, counted = ""] of records) {
    if (path !== undefined) files.set(path, { path, status: statuses[letter] ?? "modified", lines: null });
    const file = files.get(counted);
    if (file && added !== "-") file.lines = { added: Number(added), removed: Number(removed) };
  }
  return [...files.values()];
}

/**
 * Returns the hunks of each file, in the order of the lists. Each is decoded by itself, as files differ in encoding.
 */
function splitPatches(bytes: string): string[] {
  const byHeader = new Map<string, string>();
  for (const patch of `\n${bytes.replace(/\n$/, "")}`.split("\ndiff --git ").slice(1)) {
    const start = patch.indexOf("\n@@ ");
    // A file that became a link has two patches under one header.
    const header = patch.slice(0, patch.indexOf("\n"));
    byHeader.set(header, (byHeader.get(header) ?? "") + (start === -1 ? "" : `${patch.slice(start + 1)}\n`));
  }
  return [...byHeader.values()].map((hunks) => decodeText(Buffer.from(hunks, "latin1")));
}
