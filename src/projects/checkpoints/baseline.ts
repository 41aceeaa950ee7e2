import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { digest } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import { readTouched } from "../git/diff.ts";
import type { Git } from "../git/git.ts";
import { unchangedInLfs } from "../git/lfs.ts";
import { eachRecord, joinRecords, readRecords } from "../git/raw-paths.ts";
import type { Repository } from "../git/repository.ts";
import { followFiles, listPaths } from "./follow-files.ts";
import { alternates, type ShadowRepository, scrubbedMark } from "./shadow.ts";

/**
 * The files that are as the user's index has them, byte for byte, as a tree in a store that all worktrees of the
 * repository share. The store is a copy, since a command may delete `.git` along with the files. Only a running command
 * needs it: what a command changed is then copied into the folder's own repository.
 */
export interface Baseline {
  store: string;
  tree: string;
}

/** A folder's baseline, which holds until the user's index is written. */
interface Saved extends Baseline {
  stamp: string;
  /** Tracked files for which the index cannot vouch, so that each snapshot looks at them itself. */
  uncovered: string[];
  /** Files in Git LFS that were only touched. They are in the baseline, and the index of converted files vouches. */
  vouched: string[];
  tooLarge: string[];
}

interface Entry {
  path: string;
  mode: string;
  id: string;
  /** The size that the file had on disk when git last read it. */
  size: number;
}

/** A repository's settings can make git overlook a change. */
const strictly = ["trustctime=true", "checkStat=default", "fileMode=true", "symlinks=true"].flatMap((setting) => [
  "-c",
  `core.${setting}`,
]);

const savedFile = (shadowPath: string): string => join(shadowPath, "info", "baseline");

export function isBaselineStore(name: string): boolean {
  return name.startsWith("shared-");
}

export function objectsOf(shadow: ShadowRepository, { store }: Pick<Baseline, "store">): string {
  return join(dirname(shadow.path), store, "objects");
}

/** Returns the folder's baseline, and the paths that may differ from it. Call it within the shadow's lock. */
export async function compareWithBaseline(
  repository: Repository,
  shadow: ShadowRepository,
  listUntracked: () => Promise<string[]>,
  signal?: AbortSignal,
): Promise<{ baseline: Baseline; paths: string[]; tooLarge: string[] }> {
  const { inert, index } = repository;
  const readStamp = async (): Promise<string> => {
    const stats = await stat(index).catch(() => null);
    return digest(index, stats?.ino, stats?.size, stats?.mtimeMs, stats?.ctimeMs);
  };
  const listTouched = ["diff-files", "--name-only", "--relative", "--ignore-submodules"];
  for (;;) {
    const stamp = await readStamp();
    const [touched, untracked, known] = await Promise.all([
      listPaths(inert.with({}, strictly), listTouched, signal),
      listUntracked(),
      readSaved(shadow.path),
    ]);
    const isCurrent = known?.stamp === stamp && existsSync(looseFile(objectsOf(shadow, known), known.tree));
    const saved = isCurrent ? known : { stamp, ...(await buildBaseline(repository, shadow, new Set(touched), signal)) };
    // The lists agree with one another only if they are of one index.
    if ((await readStamp()) !== stamp) continue;
    if (!isCurrent) await writeFile(savedFile(shadow.path), JSON.stringify(saved));
    const { store, tree, uncovered, vouched, tooLarge } = saved;
    const changed = new Set(touched);
    if (vouched.length > 0) {
      for (const path of vouched) changed.delete(path);
      for (const path of await listPaths(onConverted(shadow, store), listTouched, signal)) changed.add(path);
    }
    return { baseline: { store, tree }, paths: [...changed, ...untracked, ...uncovered], tooLarge };
  }
}

/** Erases the stores that no folder's checkpoints use any more. */
export async function sweepBaselines(root: string): Promise<void> {
  const names = await readdir(root).catch(() => []);
  const used = new Set<string | undefined>();
  for (const name of names) used.add((await readSaved(join(root, name)))?.store);
  for (const name of names)
    if (isBaselineStore(name) && !used.has(name)) await rm(join(root, name), { recursive: true, force: true });
}

export async function missingObjects(git: Git, ids: string[], signal?: AbortSignal): Promise<string[]> {
  const missing: string[] = [];
  await describeObjects(git, ids, (id, size) => size === null && missing.push(id), signal);
  return missing;
}

/** Copies objects from the sources to `git`, whose own are in `folder`. */
export async function copyObjects(
  git: Git,
  folder: string,
  sources: string[],
  ids: string[],
  signal?: AbortSignal,
): Promise<void> {
  if (ids.length === 0) return;
  const draft = join(folder, `tmp_${randomUUID()}`);
  await mkdir(draft);
  try {
    const args = ["pack-objects", "--quiet", "--window=0", join(draft, "pack")];
    const input = `${ids.join("\n")}\n`;
    const name = `pack-${await git.with(alternates(sources)).line(args, { input, signal })}`;
    const pack = join(draft, `${name}.pack`);
    // A pack for each small change would slow every later command.
    if (ids.length < limits.looseObjects && (await stat(pack)).size < limits.checkpointFileBytes) {
      await git.run(["unpack-objects", "-q"], { input: await readFile(pack), signal });
    } else {
      for (const file of [`${name}.pack`, `${name}.idx`]) await rename(join(draft, file), join(folder, "pack", file));
    }
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function buildBaseline(
  { inert, objects: source }: Repository,
  shadow: ShadowRepository,
  touched: Set<string>,
  signal?: AbortSignal,
): Promise<Omit<Saved, "stamp">> {
  const store = `shared-${digest(source)}`;
  const objects = objectsOf(shadow, { store });
  // The store is named before it is filled, so that a sweep leaves it.
  await writeFile(savedFile(shadow.path), JSON.stringify({ store }));
  await prepareStore(dirname(objects));
  const git = shadow.trees.with({ GIT_OBJECT_DIRECTORY: objects });
  const inLfs = touched.size > 0 ? await unchangedInLfs(inert, await readTouched(inert)) : [];
  for (const path of inLfs) touched.delete(path);
  const [{ entries, uncovered }, filtered] = await Promise.all([
    readEntries(inert, shadow, touched, signal),
    listPaths(inert, ["ls-files"], signal, ":(exclude,attr:!filter !ident !working-tree-encoding)"),
  ]);

  // A file that git converts, by its line breaks or through a filter, is not the object that the index names.
  const converted = new Set<string>();
  const isFiltered = new Set(filtered);
  const [ids, records, tooLarge]: [string[], string[], string[]] = [[], [], []];
  const sort = (id: string, objectSize: number | null, at: number): void => {
    const { path, mode, size } = entries[at] as Entry;
    if (objectSize !== size || isFiltered.has(path)) converted.add(path);
    else if (size > limits.checkpointFileBytes) tooLarge.push(path);
    else {
      ids.push(id);
      records.push(`${mode} ${id} 0\t${path}`);
    }
  };
  await describeObjects(
    git.with(alternates([source])),
    entries.map(({ id }) => id),
    sort,
    signal,
  );
  // Git searches its folders again for each object that it lacks, which takes seconds for a whole tree.
  const isFirst = ids.length >= limits.looseObjects && (await readdir(join(objects, "pack"))).length === 0;
  await copyObjects(git, objects, [source], isFirst ? ids : await missingObjects(git, ids, signal), signal);

  await rm(`${convertedIndex(shadow, store)}.lock`, { force: true });
  const raw = onConverted(shadow, store);
  const { tooLarge: largeOnDisk } = await followFiles(raw, convertedIndex(shadow, store), converted, signal);
  const ofConverted = converted.size > 0 ? await readRecords(raw, ["ls-files", "-z", "--stage"]) : [];
  const draft = await shadow.blankDraft(git);
  for (const some of [records, ofConverted])
    if (some.length > 0) await draft.run(["update-index", "-z", "--index-info"], { input: joinRecords(some), signal });
  const tree = await draft.line(["write-tree"], { signal });
  // The draft is as large as the user's index.
  await shadow.blankDraft(git);
  const vouched = inLfs.filter((path) => converted.has(path));
  return { store, tree, uncovered, vouched, tooLarge: [...tooLarge, ...largeOnDisk] };
}

/** Returns git with the index that follows a folder's converted files into the store. */
function onConverted(shadow: ShadowRepository, store: string): Git {
  return shadow.work.with({
    GIT_OBJECT_DIRECTORY: objectsOf(shadow, { store }),
    GIT_INDEX_FILE: convertedIndex(shadow, store),
  });
}

function convertedIndex(shadow: ShadowRepository, store: string): string {
  return join(dirname(shadow.path), store, `converted-${basename(shadow.path)}`);
}

/** Only `--debug` tells the sizes. If its form changes they match no object, and the files are read from the disk. */
async function readEntries(
  inert: Git,
  shadow: ShadowRepository,
  touched: ReadonlySet<string>,
  signal?: AbortSignal,
): Promise<{ entries: Entry[]; uncovered: string[] }> {
  const args = ["ls-files", "-z", "--stage", "-v", "--debug"];
  const output = await inert.run(args, { signal, maxBytes: limits.checkpointIndexBytes });
  // The setting matters only for entries with the tag S.
  const isSparse = output.includes("S 1") && (await inert.lineOrNull(["config", "--type=bool", "core.sparseCheckout"]));
  const [entries, uncovered]: [Entry[], string[]] = [[], []];
  let last: Entry | undefined;
  // An entry's details follow its name, and so begin the next record.
  await eachRecord(output, (record) => {
    const [, details = "", tag, mode = "", id = "", path] =
      /^((?: {2}.*\n)*)(?:(\S) (\d+) (\w+) \d\t([^\0]*))?/.exec(record) ?? [];
    if (last) last.size = Number(/size: (\d+)/.exec(details)?.[1]);
    last = undefined;
    const isAbsent = tag === "S" && isSparse === "true";
    if (path === undefined || mode === "160000" || isAbsent || shadow.isCredential(path)) return;
    // Any other tag is a conflict, or a file that git was told not to look at.
    if (tag !== "H" || touched.has(path)) uncovered.push(path);
    else {
      last = { path, mode, id, size: Number.NaN };
      entries.push(last);
    }
  });
  return { entries, uncovered };
}

/** Visits the objects in order. The size of one that git lacks is null. */
async function describeObjects(
  git: Git,
  ids: string[],
  visit: (id: string, size: number | null, at: number) => unknown,
  signal?: AbortSignal,
): Promise<void> {
  if (ids.length === 0) return;
  const args = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
  const output = await git.run(args, { input: `${ids.join("\n")}\n`, signal });
  let at = 0;
  await eachRecord(output, (line) => visit(ids[at] ?? "", line.includes(" ") ? null : Number(line), at++), {
    end: "\n",
  });
}

/** Makes a bare repository, as a backup expects. Unlike `git init`, this may run for two worktrees at once. */
async function prepareStore(path: string): Promise<void> {
  if (existsSync(join(path, "HEAD"))) return;
  for (const name of ["info", "refs", "objects/pack"]) await mkdir(join(path, name), { recursive: true, mode: 0o700 });
  await writeFile(scrubbedMark(path), "");
  await writeFile(join(path, "HEAD"), "ref: refs/heads/main\n");
}

function readSaved(shadowPath: string): Promise<Saved | null> {
  return readFile(savedFile(shadowPath), "utf8")
    .then((text) => JSON.parse(text))
    .catch(() => null);
}

function looseFile(objects: string, id: string): string {
  return join(objects, id.slice(0, 2), id.slice(2));
}
