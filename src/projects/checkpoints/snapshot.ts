import { join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { ProjectDeps } from "../deps.ts";
import type { Git } from "../git/git.ts";
import { joinRecords, readIndex } from "../git/raw-paths.ts";
import { findRepository, type Repository } from "../git/repository.ts";
import { type Baseline, compareWithBaseline, copyObjects, missingObjects, objectsOf } from "./baseline.ts";
import { isNamedLikeKeys } from "./credentials.ts";
import { followFiles, listPaths, sortBySize } from "./follow-files.ts";
import { type Edit, noFile, type ShadowRepository, type Version } from "./shadow.ts";

export interface Snapshot {
  /** Where there is a baseline, this holds only the files that may differ from it. */
  tree: string;
  /** Files, and folders with a slash at the end, that were there but are not in the snapshot. */
  leftOut: string[];
  /** `missing` names those of its files that were not on disk. */
  baseline?: Baseline & { missing: string[] };
}

/** Git knows this tree without storing it. */
const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/** Stores the folder as it is now. Only files that changed since the last snapshot are read. */
export async function takeSnapshot(
  { env }: Pick<ProjectDeps, "env">,
  shadow: ShadowRepository,
  signal?: AbortSignal,
): Promise<Snapshot> {
  const repository = await findRepository(shadow.folder, env).catch(() => null);
  const lister = listerOf(repository, shadow);
  const listUntracked = (): Promise<string[]> =>
    listPaths(lister, ["ls-files", "--others", "--exclude-standard"], signal);
  const [ignored, { baseline, paths, tooLarge: largeInBaseline }] = await Promise.all([
    listPaths(lister, ["ls-files", "--others", "--ignored", "--exclude-standard", "--directory"], signal).then(
      innermost,
    ),
    repository
      ? compareWithBaseline(repository, shadow, listUntracked, signal)
      : listUntracked().then((paths) => ({ baseline: undefined, paths, tooLarge: [] })),
  ]);
  // A nested repository is listed with a slash.
  const leftOut = new Set([...ignored, ...paths.filter((path) => path.endsWith("/"))]);
  const wanted = new Set(paths.filter((path) => !isAmong(path, leftOut) && !shadow.isCredential(path)));
  if (wanted.size > limits.checkpointFiles) {
    const detail = `${shadow.folder} holds more than ${limits.checkpointFiles} files that git does not ignore.`;
    throw new Problem("too_large", detail, "Name some in a .gitignore, or use a smaller folder.");
  }
  const { missing, tooLarge } = await followFiles(shadow.work, join(shadow.path, "index"), wanted, signal);
  return {
    tree: await shadow.work.line(["write-tree"], { signal }),
    leftOut: [...leftOut, ...tooLarge, ...largeInBaseline],
    baseline: baseline && { ...baseline, missing },
  };
}

/** An ignored file of keys was kept out of git on purpose, and a snapshot would carry it into every backup. */
export async function withoutIgnoredKeys(
  deps: Pick<ProjectDeps, "env">,
  shadow: ShadowRepository,
  paths: string[],
): Promise<string[]> {
  const suspects = paths.filter(isNamedLikeKeys);
  if (suspects.length === 0) return paths;
  const input = joinRecords(suspects.map((path) => `./${path}`));
  const repository = await findRepository(shadow.folder, deps.env).catch(() => null);
  const { output, code } = await shadow.exclusively(() =>
    listerOf(repository, shadow).attempt(["check-ignore", "-z", "--stdin"], { input }),
  );
  const ignored = output.toString("latin1").split("\0");
  const hasFailed = code !== 0 && code !== 1;
  return paths.filter((path) => !(hasFailed ? suspects.includes(path) : ignored.includes(`./${path}`)));
}

/**
 * The user's repository knows best what is ignored, and what is tracked all the same. Where git will not open it, as
 * when another user owns it, the .gitignore files still say most of that.
 */
function listerOf(repository: Repository | null, shadow: ShadowRepository): Git {
  return repository?.inert ?? shadow.work.with({ GIT_INDEX_FILE: join(shadow.path, "no-index") });
}

/** Stores only these files, whether git ignores them or not. */
export async function snapshotFiles(shadow: ShadowRepository, paths: string[]): Promise<Snapshot> {
  const { taken, tooLarge } = await sortBySize(shadow.folder, paths, limits.checkpointFileBytes);
  return { tree: await (await draftOf(shadow, taken)).line(["write-tree"]), leftOut: tooLarge };
}

/** Stores those of the files that exist, however large, and returns their versions. */
export async function storeFiles(shadow: ShadowRepository, paths: string[]): Promise<Map<string, Version>> {
  const { taken } = await sortBySize(shadow.folder, paths, Number.MAX_SAFE_INTEGER);
  const entries = taken.length > 0 ? await readIndex(await draftOf(shadow, taken), "--stage") : [];
  return new Map(entries.map(({ path, mode, id }) => [path, `${mode} ${id}`]));
}

async function draftOf(shadow: ShadowRepository, paths: string[]): Promise<Git> {
  const git = await shadow.blankDraft(shadow.work);
  if (paths.length > 0)
    await git.run(["update-index", "--add", "--remove", "-z", "--stdin"], { input: joinRecords(paths) });
  return git;
}

/**
 * Compares only the files that both cover. A change to .gitignore would otherwise pass for files made or deleted, and a
 * restore would then delete or overwrite them.
 */
export async function editsBetween(
  shadow: ShadowRepository,
  before: Snapshot | null,
  after: Snapshot | null,
): Promise<Edit[]> {
  if (!before || !after || JSON.stringify(before) === JSON.stringify(after)) return [];
  const leftOut = new Set([...before.leftOut, ...after.leftOut]);
  const isCovered = ({ path }: Edit): boolean => !isAmong(path, leftOut) && !shadow.isCredential(path);
  const own = before.tree === after.tree ? [] : (await shadow.edits([[before.tree, after.tree]])).flat();
  const sources = [before, after].flatMap(({ baseline }) => (baseline ? objectsOf(shadow, baseline) : []));
  if (sources.length === 0) return own.filter(isCovered);

  const edits = (await editsOverBaselines(shadow.borrowing(sources), [before, after], own)).filter(isCovered);
  // The edits outlive the baseline, so the folder's own repository gets both sides of each.
  const versions = edits.flatMap((edit) => [edit.before, edit.after]).filter((version) => version !== noFile);
  const ids = versions.map((version) => version.slice(version.indexOf(" ") + 1));
  await copyObjects(shadow.trees, join(shadow.path, "objects"), sources, await missingObjects(shadow.trees, ids));
  return edits;
}

async function editsOverBaselines(
  shadow: ShadowRepository,
  [before, after]: [Snapshot, Snapshot],
  own: Edit[],
): Promise<Edit[]> {
  const [from, to] = [before.baseline?.tree ?? emptyTree, after.baseline?.tree ?? emptyTree];
  const moved = from === to ? [] : (await shadow.edits([[from, to]])).flat();
  const [wasMissing, isMissing] = [new Set(before.baseline?.missing), new Set(after.baseline?.missing)];
  const cameOrWent = [...wasMissing, ...isMissing].filter((path) => wasMissing.has(path) !== isMissing.has(path));
  const paths = [...new Set([...[...own, ...moved].map(({ path }) => path), ...cameOrWent])].sort();
  const inOwn = new Map(own.map((edit) => [edit.path, edit]));
  // A path that `own` does not name is the same in both snapshots' own trees.
  const others = paths.filter((path) => !inOwn.has(path));
  const inFrom = shadow.versionsIn(from, paths);
  const [unchanged, oldBase, newBase] = await Promise.all([
    shadow.versionsIn(after.tree, others),
    inFrom,
    from === to ? inFrom : shadow.versionsIn(to, paths),
  ]);
  const versionOf = (path: string, side: "before" | "after", missing: Set<string>, base: typeof unchanged): Version => {
    const top = inOwn.get(path)?.[side] ?? unchanged.get(path) ?? noFile;
    return top !== noFile || missing.has(path) ? top : (base.get(path) ?? noFile);
  };
  return paths
    .map((path) => ({
      path,
      before: versionOf(path, "before", wasMissing, oldBase),
      after: versionOf(path, "after", isMissing, newBase),
    }))
    .filter((edit) => edit.before !== edit.after);
}

/** Git also lists a folder that is not ignored but holds only ignored files, just before those files. */
function innermost(paths: string[]): string[] {
  return paths.filter((path, index) => !(path.endsWith("/") && paths[index + 1]?.startsWith(path)));
}

function isAmong(path: string, paths: ReadonlySet<string>): boolean {
  for (let end = path.indexOf("/"); end !== -1; end = path.indexOf("/", end + 1)) {
    if (paths.has(path.slice(0, end + 1))) return true;
  }
  return paths.has(path);
}
