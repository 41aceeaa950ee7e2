import { constants, type Stats } from "node:fs";
import {
  copyFile,
  lstat,
  mkdir,
  mkdtemp,
  readFile,
  readlink,
  rm,
  stat,
  symlink,
  utimes,
  writeFile,
} from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { isInside, pathInside } from "../../base/paths.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { decodeOrRefuse } from "../../text/decoding.ts";
import { nameSome } from "../../wording/amounts.ts";
import { namesIn } from "../folder-files.ts";
import { failureOf } from "../git/git.ts";
import { fromRaw, isPlainFolder, joinRecords, onDisk, readRecords, toRaw, withParents } from "../git/raw-paths.ts";
import { fromRoot, type Repository } from "../git/repository.ts";

// All paths here are raw, and start at a checkout's root.

const includeFile = ".worktreeinclude";

interface Checkouts {
  /** The project's own checkout holds the list, which need not be committed. */
  project: Repository;
  from?: Repository;
  to: Repository;
}

/**
 * Copies the ignored files that `.worktreeinclude` names, and overwrites none. A worktree is of use without them, so
 * this never rejects: it gives a sentence about what it left out, or null.
 */
export async function copyIncludedFiles(
  { project, from = project, to }: Checkouts,
  dataFolders: string[],
): Promise<string | null> {
  try {
    const [source, target] = [fromRoot(from), fromRoot(to)];
    const named = outsideOf(dataFolders, source.root, await listNamed(source, project.root));
    const copier = new Copier(source.root, target.root);
    const [free, blocked]: [string[], string[]] = [[], []];
    await inBatches(await ignoredOf(source, named), async (path) => {
      if (!(await copier.hasPlainParents(path))) blocked.push(path);
      else if (!(await lstat(onDisk(target.root, path)).catch(() => null))) free.push(path);
    });
    const ignored = new Set(await ignoredOf(target, free));
    await copier.copy([...ignored]);
    const exposed = free.filter((path) => !ignored.has(path));
    const notes = [
      describeLeftOut(exposed, "the worktree's branch does not ignore that, so it could be committed"),
      describeLeftOut(blocked, "a file or a link is in the way"),
      describeLeftOut(copier.failed, copier.firstFailure),
    ];
    return notes.filter(Boolean).join(" ") || null;
  } catch (error) {
    return `Nothing that ${includeFile} names was copied. ${messageOf(error)}`;
  }
}

/**
 * Makes a new worktree of the same commit hold what another checkout has not committed. Nothing is staged.
 * Returns the paths that it copied or deleted.
 */
export async function copyUncommittedFiles(from: Repository, to: Repository, dataFolders: string[]): Promise<string[]> {
  const args = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
  const records = await readRecords(fromRoot(from).inert, args);
  const listed = new Set(records.map((record) => record.slice(3).replace(/\/$/, "")));
  const paths = outsideOf(dataFolders, from.root, [...listed]);
  const present: string[] = [];
  for (const path of paths) {
    const isReached = async (root: string): Promise<boolean> => isPlainFolder(root, dirname(path));
    if (await isReached(to.root)) await rm(onDisk(to.root, path), { recursive: true, force: true });
    const stats = (await isReached(from.root)) && (await lstat(onDisk(from.root, path)).catch(() => null));
    // Where a folder has taken a file's place, git lists its files too. A nested repository is listed only as a whole.
    if (stats && (!stats.isDirectory() || records.includes(`?? ${path}/`))) present.push(path);
  }
  await copyPaths(from.root, to.root, present);
  return paths;
}

/** Copies these files and folders, and rejects if one of them is left out. */
export async function copyPaths(from: string, to: string, paths: string[]): Promise<void> {
  const copier = new Copier(from, to);
  await copier.copy(paths);
  const failure = describeLeftOut(copier.failed, copier.firstFailure);
  if (failure) throw new Problem("conflict", failure, "Put that right, and try again.");
}

/** A data folder may lie in the checkout, and holds the server's keys and the other worktrees. */
function outsideOf(dataFolders: string[], root: string, paths: string[]): string[] {
  const ours = dataFolders.flatMap((folder) => pathInside(folder, root) || []).map(toRaw);
  return paths.filter((path) => !ours.some((folder) => path.startsWith(`${folder}/`)));
}

function describeLeftOut(paths: string[], cause: string): string {
  return paths.length > 0 ? `Not copied: ${nameSome(paths.map(fromRaw).sort())}, since ${cause}.` : "";
}

/** Git matches the patterns. It reads only UTF-8, so it gets a decoded copy of them. */
async function listNamed({ inert }: Repository, root: string): Promise<string[]> {
  const stats = await stat(join(root, includeFile)).catch(() => null);
  if (!stats?.isFile()) return [];
  if (stats.size > limits.worktreeIncludeBytes) {
    throw new Problem(
      "too_large",
      `${includeFile} is too large for a list of patterns.`,
      "Name folders, not each file.",
    );
  }
  const patterns = decodeOrRefuse(await readFile(join(root, includeFile)), includeFile).replaceAll("\r", "\n");
  if (patterns.includes("\0")) throw new Problem("invalid", `${includeFile} is not UTF-8.`, "Save it as UTF-8.");
  const folder = await mkdtemp(join(tmpdir(), "throughline-include-"));
  try {
    await writeFile(join(folder, "patterns"), patterns);
    return await readRecords(inert, ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${folder}/patterns`]);
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function ignoredOf({ inert }: Repository, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  // The index is not read, which is slow and refuses a path in a submodule. The prefix keeps a colon from being magic.
  const args = ["check-ignore", "--no-index", "-z", "--stdin"];
  const result = await inert.attempt(args, { input: joinRecords(paths.map((path) => `./${path}`)) });
  if (result.code !== 0 && result.code !== 1) throw failureOf(args, result);
  const records = result.output.toString("latin1").split("\0").slice(0, -1);
  return records.map((record) => record.slice(2));
}

/** Copies files with their modes and times, and links as links. It follows no link, and overwrites nothing. */
class Copier {
  readonly failed: string[] = [];
  firstFailure = "";
  private readonly isPlain = new Map<string, boolean>();
  private readonly made = new Set<string>();

  constructor(
    private readonly from: string,
    private readonly to: string,
  ) {}

  /** Returns whether each folder above the path is a real one in the target, or is missing there. */
  async hasPlainParents(path: string): Promise<boolean> {
    for (const parent of parentsOf(path)) {
      if (!this.isPlain.has(parent))
        this.isPlain.set(parent, (await lstat(onDisk(this.to, parent)).catch(() => null))?.isDirectory() ?? true);
      if (!this.isPlain.get(parent)) return false;
    }
    return true;
  }

  /** Refuses before it copies anything if there is too much. */
  async copy(paths: string[]): Promise<void> {
    await inBatches([...(await this.measure(paths))], async ([path, stats]) => {
      await this.copyOne(path, stats).catch((error) => {
        this.failed.push(path);
        this.firstFailure ||= messageOf(error);
      });
    });
  }

  private async measure(paths: string[]): Promise<Map<string, Stats>> {
    const found = new Map<string, Stats>();
    const waiting = paths.map((path) => path.replace(/\/$/, ""));
    let bytes = 0;
    await inBatches(waiting, async (path) => {
      const stats = await lstat(onDisk(this.from, path)).catch(() => null);
      if (!stats) return;
      if (stats.isDirectory()) for (const name of await namesIn(this.from, path)) waiting.push(`${path}/${name}`);
      found.set(path, stats);
      bytes += stats.size;
      if (waiting.length > limits.worktreeCopiedFiles || bytes > limits.worktreeCopiedBytes) {
        const most = `${limits.worktreeCopiedFiles.toLocaleString("en")} files or ${limits.worktreeCopiedBytes / 2 ** 30} GB`;
        throw new Problem("too_large", `There are more than ${most} to copy.`, "Let the setup command make them.");
      }
    });
    return found;
  }

  private async copyOne(path: string, stats: Stats): Promise<void> {
    if (!(await this.hasPlainParents(path))) throw new Error("a file or a link is in the way");
    for (const parent of parentsOf(path)) await this.makeFolder(parent);
    const [source, target] = [onDisk(this.from, path), onDisk(this.to, path)];
    if (stats.isDirectory()) await this.makeFolder(path);
    else if (stats.isSymbolicLink()) await symlink(await this.targetOfLink(path), target);
    else if (stats.isFile()) {
      await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      // A build tool must not take an old result for newer than the files that were just checked out.
      await utimes(target, stats.atime, stats.mtime);
    }
  }

  private async makeFolder(path: string): Promise<void> {
    if (this.made.has(path)) return;
    const { mode } = await lstat(onDisk(this.from, path));
    await mkdir(onDisk(this.to, path), { recursive: true, mode: mode | 0o700 });
    this.made.add(path);
  }

  /** A relative link that leaves the checkout would lead nowhere from the worktree's place. */
  private async targetOfLink(path: string): Promise<Buffer> {
    const [root, target] = [toRaw(this.from), await readlink(onDisk(this.from, path), "latin1")];
    const full = resolve(root, dirname(path), target);
    return Buffer.from(isAbsolute(target) || isInside(full, root) ? target : full, "latin1");
  }
}

/** The list may grow meanwhile. One file at a time would leave the disk idle between two. */
async function inBatches<Item>(items: Item[], work: (item: Item) => Promise<void>): Promise<void> {
  for (let done = 0; done < items.length; ) {
    const batch = items.slice(done, done + limits.worktreeCopyBatch);
    await Promise.all(batch.map(work));
    done += batch.length;
  }
}

function parentsOf(path: string): string[] {
  return withParents(path.replace(/\/$/, "")).slice(0, -1);
}
