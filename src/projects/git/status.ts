import { cp, lstat, mkdir, mkdtemp, readFile, readlink, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { digest, sha256 } from "../../base/digest.ts";
import { codeOf } from "../../base/errors.ts";
import type { Changes, GitStatus } from "../../chat/changes.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { type DiffPart, type RawChange, readDiff, readRawDiff, readTouched } from "./diff.ts";
import type { Git } from "./git.ts";
import { unchangedInLfs } from "./lfs.ts";
import { type Progress, readProgress } from "./progress.ts";
import { fromRaw, joinRecords, onDisk, pathspecsFor, readRecords } from "./raw-paths.ts";
import { baseOf, branchOf, findRepository, type Repository } from "./repository.ts";

const FILES_AT_ONCE = 16;

/** The position at which a commit would go. */
export interface Position extends Progress {
  branch: string | null;
  base: string;
}

/** Returns how the folder differs from HEAD: staged or not, new files too. It writes nothing into the repository. */
export async function readStatus(folder: string, env: Environment, part: DiffPart = {}): Promise<GitStatus> {
  const repository = await findRepository(folder, env);
  if (!repository) {
    return { isRepository: false, branch: null, operation: null, conflicts: [], refusal: null, files: [], omitted: 0 };
  }
  const position = await readPosition(repository);
  const { base, ...shown } = position;
  return { isRepository: true, ...shown, ...(await readChanges(repository, position, part)) };
}

/** Returns how the folder differs from the position's base, which may be any commit. */
export function readChanges(repository: Repository, position: Position, part: DiffPart = {}): Promise<Changes> {
  const operands = ["--relative", position.base];
  return withNewFiles(repository, position.base, async (git, scope) => {
    // Versions are taken before the diff, so that none stands for newer content than is shown.
    const versions = new Map<string, string>();
    const changes = (await readRawDiff(git, operands, part.path, scope)).slice(0, limits.changedFiles).values();
    async function readNext(): Promise<void> {
      for (const change of changes) versions.set(fromRaw(change.path), await versionOf(repository, position, change));
    }
    await Promise.all(Array.from({ length: FILES_AT_ONCE }, readNext));
    const { files, omitted } = await readDiff(git, operands, part, scope);
    return { files: files.map((file) => ({ ...file, version: versions.get(file.path) ?? "" })), omitted };
  });
}

export async function readPosition(repository: Repository): Promise<Position> {
  const [branch, base, progress] = await Promise.all([
    branchOf(repository),
    baseOf(repository),
    readProgress(repository),
  ]);
  return { branch, base, ...progress };
}

/** Returns the files of the status, with no limit and no diffs. */
export function listUncommitted(repository: Repository, { base }: Position): Promise<RawChange[]> {
  return withNewFiles(repository, base, (git, scope) => readRawDiff(git, ["--relative", base], undefined, scope));
}

export async function versionOf(
  { inert }: Repository,
  { branch, operation }: Position,
  { path, before, after }: RawChange,
): Promise<string> {
  const [mode] = after.split(" ");
  return digest(branch, operation, path, before, mode, mode === "000000" ? null : await contentOf(inert, path));
}

async function contentOf(git: Git, path: string): Promise<unknown> {
  const file = onDisk(git.folder, path);
  const stats = await lstat(file).catch(() => null);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return readlink(file, "latin1").catch(() => null);
  if (stats.isDirectory()) return git.with({}, ["-C", `./${fromRaw(path)}`]).lineOrNull(["rev-parse", "HEAD"]);
  if (stats.isFile() && stats.size <= limits.comparedFileBytes) return readFile(file).then(sha256, () => null);
  // Reading every large file would make each look at the list slow.
  return [stats.size, stats.ino, stats.mtimeMs, stats.ctimeMs];
}

/** Lists the raw paths that are staged, changed or new. Unlike `inert`'s own status, it is right about Git LFS. */
export async function listStatusPaths(repository: Repository): Promise<string[]> {
  const { inert } = repository;
  const unchanged = await unchangedInLfs(inert, await readTouched(inert));
  // Git would look into a submodule with that one's own filters.
  const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=dirty"];
  const records = await onCopyOfIndex(repository, unchanged, (git) => readRecords(git, args));
  return records.map((record) => record.slice(3).replace(/\/$/, ""));
}

/**
 * Runs a job on a copy of the index that knows the untracked files too. The folder is searched once, and the job's
 * `scope` then keeps git to the files that may differ from the base.
 */
async function withNewFiles<T>(
  repository: Repository,
  base: string,
  job: (git: Git, scope: string[]) => Promise<T>,
): Promise<T> {
  const { inert } = repository;
  const [touched, untracked, staged] = await Promise.all([
    readTouched(inert),
    readRecords(inert, ["ls-files", "-z", "--others", "--exclude-standard"]),
    readRecords(inert, [
      "diff-index",
      "-z",
      "--cached",
      "--name-only",
      "--relative",
      "--ignore-submodules=dirty",
      base,
    ]),
  ]);
  const paths = [...touched.map(({ path }) => path), ...untracked.map((path) => path.replace(/\/$/, "")), ...staged];
  // With no pathspec git would search the folder again, and no file has this name.
  const scope = pathspecsFor(paths.length > 0 ? [...new Set(paths)] : [".git"]) ?? ["."];
  return onCopyOfIndex(repository, await unchangedInLfs(inert, touched), async (git) => {
    // It fails for a nested repository with no commit, and still adds the rest.
    const add = ["add", "--intent-to-add", "--ignore-errors", "--", ...(pathspecsFor(untracked) ?? ["."])];
    if (untracked.length > 0) await git.attempt(add);
    return job(git, scope);
  });
}

async function onCopyOfIndex<T>(
  { inert, index, objects }: Repository,
  unchanged: string[],
  job: (git: Git) => Promise<T>,
): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), "throughline-index-"));
  try {
    // Git judges by the index's own time which of its entries can be trusted.
    await cp(index, join(scratch, "index"), { preserveTimestamps: true, dereference: true }).catch((error) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    await mkdir(join(scratch, "info"));
    await writeFile(join(scratch, "info", "alternates"), `${objects}\n`);
    const env = { GIT_INDEX_FILE: join(scratch, "index"), GIT_OBJECT_DIRECTORY: scratch };
    const git = inert.with(env, ["-c", "core.splitIndex=false"]);
    const input = joinRecords(unchanged);
    if (unchanged.length > 0) await git.run(["update-index", "--assume-unchanged", "-z", "--stdin"], { input });
    return await job(git);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
