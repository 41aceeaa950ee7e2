import { createHash, randomUUID } from "node:crypto";
import { constants, createReadStream } from "node:fs";
import { chmod, copyFile, lstat, readFile, rename, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { limits } from "../../chat/limits.ts";
import type { RawChange } from "./diff.ts";
import type { Git } from "./git.ts";
import { fromRaw, isPlainFolder, joinRecords, onDisk, readRecords } from "./raw-paths.ts";
import { fromRoot, type Repository } from "./repository.ts";

// Git LFS runs programs that a repository's settings name, and its filter writes into the repository. So where nothing
// may be run, its pointers are read here: https://github.com/git-lfs/git-lfs/blob/main/docs/spec.md

interface Pointer {
  sha256: string;
  size: number;
}

/** The specification allows no longer pointer. */
const POINTER_BYTES = 1024;

/** The hashes of large files, by all that a write would change. */
const hashes = new Map<string, string>();

/** Returns those of the touched files that still hold the content to which the index points. */
export async function unchangedInLfs(git: Git, touched: RawChange[]): Promise<string[]> {
  const files = touched.filter(({ before, after }) => before.startsWith("100") && after.startsWith(before.slice(0, 6)));
  if (files.length === 0) return [];
  const fields = await readRecords(
    git,
    ["check-attr", "-z", "--stdin", "filter"],
    files.map(({ path }) => path),
  );
  const inLfs = files.filter((_, at) => fields[at * 3 + 2] === "lfs");
  const idOf = ({ before }: RawChange): string => before.slice(before.indexOf(" ") + 1);
  const pointers = await readPointers(git, inLfs.map(idOf));
  const unchanged: string[] = [];
  for (const file of inLfs) {
    const pointer = pointers.get(idOf(file));
    if (pointer && (await holds(onDisk(git.folder, file.path), pointer))) unchanged.push(file.path);
  }
  return unchanged;
}

/**
 * Replaces the pointers in a checkout with the content that the repository has stored, and downloads nothing. Returns
 * the paths that stay pointers.
 */
export async function fillPointers(repository: Repository): Promise<string[]> {
  const { inert, root } = fromRoot(repository);
  const entries = await readRecords(inert, ["ls-files", "-z", "--stage", ":(attr:filter=lfs)"]);
  if (entries.length === 0) return [];
  const storage = (await inert.lineOrNull(["config", "lfs.storage"])) || "lfs";
  const objects = resolve(dirname(repository.objects), storage, "objects");
  const [filled, left]: [string[], string[]] = [[], []];
  for (const entry of entries) {
    const path = entry.slice(entry.indexOf("\t") + 1);
    const file = onDisk(root, path);
    const stats = await lstat(file).catch(() => null);
    if (!stats?.isFile() || stats.size > POINTER_BYTES || !(await isPlainFolder(root, dirname(path)))) continue;
    const pointer = parsePointer(await readFile(file, "latin1"));
    if (!pointer) continue;
    const { sha256 } = pointer;
    const stored = join(objects, sha256.slice(0, 2), sha256.slice(2, 4), sha256);
    // The hash also shows that no link has led to some other file of the user's.
    if (!(await holds(Buffer.from(stored), pointer))) {
      left.push(fromRaw(path));
      continue;
    }
    const draft = join(root, `.lfs-${randomUUID()}`);
    try {
      await copyFile(stored, draft, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      await chmod(draft, stats.mode);
      await rename(draft, file);
    } finally {
      await rm(draft, { force: true });
    }
    filled.push(entry);
  }
  // The index has the pointers' sizes, from which git would conclude that the files have changed.
  if (filled.length > 0) await inert.run(["update-index", "-z", "--index-info"], { input: joinRecords(filled) });
  return left;
}

async function readPointers(git: Git, ids: string[]): Promise<Map<string, Pointer | null>> {
  if (ids.length === 0) return new Map();
  const sizes = await git.line(["cat-file", "--batch-check"], { input: `${ids.join("\n")}\n` });
  // A file that was committed before it was given to LFS is no pointer, and may be huge.
  const small = [...sizes.matchAll(/^(\w+) blob (\d+)$/gm)].filter(([, , size]) => Number(size) <= POINTER_BYTES);
  const input = small.map(([, id]) => `${id}\n`).join("");
  const output = await git.run(["cat-file", "--batch"], { input });
  let end = -1;
  return new Map(
    small.map(([header, id = "", size]) => {
      const start = end + header.length + 2;
      end = start + Number(size);
      return [id, parsePointer(output.toString("latin1", start, end))];
    }),
  );
}

function parsePointer(text: string): Pointer | null {
  const [, sha256, size] = /^version https:\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\r?\n$/.exec(text) ?? [];
  return sha256 ? { sha256, size: Number(size) } : null;
}

async function holds(file: Buffer, { sha256, size }: Pointer): Promise<boolean> {
  const stats = await lstat(file).catch(() => null);
  if (!stats?.isFile() || stats.size !== size) return false;
  const key = [stats.dev, stats.ino, size, stats.mtimeMs, stats.ctimeMs].join();
  const known = hashes.get(key);
  if (known) return known === sha256;
  // A second write within one tick of the disk's clock would leave the same times.
  const isSettled = Date.now() - stats.ctimeMs > limits.fileClockMs;
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash).catch(() => {});
  const found = String(hash.read()?.toString("hex"));
  if (hashes.size >= limits.cachedLfsHashes) hashes.clear();
  if (isSettled) hashes.set(key, found);
  return found === sha256;
}
