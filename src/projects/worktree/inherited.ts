import { readFile, readlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { digest, sha256 } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import { filesUnder } from "../folder-files.ts";
import { readRawDiff } from "../git/diff.ts";
import { onDisk } from "../git/raw-paths.ts";
import { baseOf, fromRoot, type Repository } from "../git/repository.ts";

// A worktree that starts from the present files inherits the user's uncommitted work, which is not the chat's to commit.
// All paths here are raw, and start at a checkout's root. A nested repository's may end with a slash.

/** The record lies with git's own files for the worktree, and so goes when that does. */
const recordName = "throughline-inherited.json";

/** The commit at which the worktree began, and a fingerprint of each path that was copied or deleted on top of it. */
const Inheritance = z.object({
  commit: z.string().regex(/^[\da-f]+$/),
  fingerprints: z.array(z.tuple([z.string(), z.string()])),
});
type Inheritance = z.infer<typeof Inheritance>;

/** Notes these paths of a new worktree as they are now. */
export async function recordInherited(worktree: Repository, paths: string[]): Promise<void> {
  if (paths.length === 0) return;
  const fingerprints: [string, string][] = [];
  for (const path of paths) fingerprints.push([path, await fingerprintOf(worktree.root, path)]);
  await writeRecord(worktree, { commit: await baseOf(worktree), fingerprints });
}

/** A worktree that starts from another's files inherits what that one did. */
export async function passOnInherited(from: Repository, to: Repository): Promise<void> {
  const record = await readRecord(from);
  if (record) await writeRecord(to, record);
}

/** Returns those of a worktree's uncommitted paths that it inherited, and that nobody has changed or staged there. */
export async function findInherited(worktree: Repository, uncommitted: string[]): Promise<string[]> {
  const record = uncommitted.length > 0 ? await readRecord(worktree) : null;
  if (!record) return [];
  const staged = await readRawDiff(fromRoot(worktree).inert, ["--cached", record.commit]);
  const taken = new Set(staged.map(({ path }) => path));
  const others = uncommitted.filter((path) => !taken.has(withoutSlash(path)));
  return findAsInherited(worktree, worktree.root, others);
}

/** Returns the paths that the checkout at `root` has exactly as the worktree inherited them. */
export async function findAsInherited(worktree: Repository, root: string, paths: string[]): Promise<string[]> {
  const fingerprints = new Map((await readRecord(worktree))?.fingerprints);
  const found: string[] = [];
  for (const path of paths) {
    const known = fingerprints.get(withoutSlash(path));
    if (known && known === (await fingerprintOf(root, withoutSlash(path)))) found.push(path);
  }
  return found;
}

export function withoutSlash(path: string): string {
  return path.replace(/\/$/, "");
}

async function readRecord({ gitFolder }: Repository): Promise<Inheritance | null> {
  return readFile(join(gitFolder, recordName), "utf8")
    .then((text) => Inheritance.parse(JSON.parse(text)))
    .catch(() => null);
}

async function writeRecord({ gitFolder }: Repository, record: Inheritance): Promise<void> {
  await writeFile(join(gitFolder, recordName), JSON.stringify(record), { flag: "wx" });
}

async function fingerprintOf(root: string, path: string): Promise<string> {
  const parts: unknown[] = [];
  for (const { path: name, stats } of await filesUnder(root, path)) {
    // Any look at a nested repository may rewrite its index.
    if (stats.isDirectory() || name.endsWith("/.git/index")) continue;
    const file = onDisk(root, name);
    if (stats.isSymbolicLink()) parts.push(name, await readlink(file, "latin1"));
    // A copy keeps its original's time, to the millisecond.
    else if (stats.size > limits.comparedFileBytes) parts.push(name, stats.size, stats.mtime.getTime());
    else parts.push(name, stats.mode & 0o100, sha256(await readFile(file)));
  }
  return digest(parts);
}
