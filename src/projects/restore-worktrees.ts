import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { messageOf } from "../base/errors.ts";
import { pathInside } from "../base/paths.ts";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { nameSome } from "../wording/amounts.ts";
import { readRawDiff } from "./git/diff.ts";
import { Git, gitEnvironment } from "./git/git.ts";
import { operationOf } from "./git/progress.ts";
import { fromRaw, joinRecords, readRecords } from "./git/raw-paths.ts";
import { branchOf, findRepository, headOf, type Repository, requireRepository } from "./git/repository.ts";

// A worktree's files are in a backup, but its branch and its index are in its repository, which may have moved on. Git
// ties the two together by the worktree's file `.git`, and by a folder of the repository, called its entry here.

/** The position at which a worktree stood. */
interface Head {
  commit: string | null;
  branch: string | null;
  operation: string | null;
}

const headsFile = "worktrees/heads.json";

async function readHead(root: string, env: Environment): Promise<Head | null> {
  const repository = await findRepository(root, env).catch(() => null);
  if (!repository || repository.prefix) return null;
  return {
    commit: await headOf(repository),
    branch: await branchOf(repository),
    operation: await operationOf(repository),
  };
}

function namesOfWorktrees(dataFolder: string): Promise<string[]> {
  return readdir(join(dataFolder, "worktrees")).catch(() => []);
}

/** Call it before the files are copied: a commit in between then counts as made after the backup. */
export async function recordWorktrees(dataFolder: string, backup: string): Promise<void> {
  const env = gitEnvironment({ PATH: process.env.PATH }, dataFolder);
  const heads: Record<string, Head | null> = {};
  for (const name of await namesOfWorktrees(dataFolder))
    heads[name] = await readHead(join(dataFolder, "worktrees", name), env);
  if (Object.keys(heads).length === 0) return;
  await mkdir(join(backup, "worktrees"), { recursive: true, mode: 0o700 });
  await writeFile(join(backup, headsFile), JSON.stringify(heads));
}

interface Folders {
  backup: string;
  /** The data folder that the backup was made of. */
  origin: string;
  dataFolder: string;
  /** Holds what the restore replaced. */
  replaced: string | null;
}

/** Makes each worktree agree with its branch, once a backup is in place. Gives what the user should be told. */
export async function restoreWorktrees(folders: Folders, userEnv: Environment): Promise<string[]> {
  const { backup, dataFolder } = folders;
  const env = gitEnvironment(userEnv, dataFolder);
  const heads = JSON.parse(await readFile(join(backup, headsFile), "utf8").catch(() => "{}"));
  await rm(join(dataFolder, headsFile), { force: true });
  const notes: string[] = [];
  for (const name of await namesOfWorktrees(backup)) {
    const root = join(dataFolder, "worktrees", name);
    const told = await restoreWorktree(folders, name, heads[name] ?? null, env).catch(async (error) => {
      // As a plain folder, it cannot commit old files over newer ones.
      await rm(join(root, ".git"), { force: true });
      return [`is a plain folder now. ${messageOf(error)}`];
    });
    notes.push(...told.map((note) => `The worktree ${root} ${note}`));
  }
  return [...notes, ...(await keepOthers(folders))];
}

async function restoreWorktree(folders: Folders, name: string, then: Head | null, env: Environment): Promise<string[]> {
  const { backup, origin, dataFolder, replaced } = folders;
  const [root, inBackup] = [join(dataFolder, "worktrees", name), join(backup, "worktrees", name)];
  const entry = await entryOf(root, join(origin, "worktrees", name));
  if (!entry) return [];
  const inner = pathInside(entry, backup) ?? pathInside(entry, origin);
  // The repository of a notebook or a clone has gone back in time with it.
  if (inner && existsSync(join(backup, inner))) return link(root, join(dataFolder, inner)).then(() => []);
  if (!existsSync(join(repositoryOf(entry), "HEAD"))) {
    throw new Error(`Its repository ${repositoryOf(entry)} is not there. Put that back, and restore again.`);
  }

  const owner = await worktreeOf(entry);
  const later = replaced && owner === root ? join(replaced, "worktrees", name) : null;
  if (later && existsSync(join(later, ".git")) && JSON.stringify(await readHead(later, env)) !== JSON.stringify(then)) {
    // The present files belong to the present commit, and all that the backup has of them stays in the backup.
    await rm(root, { recursive: true });
    await rename(later, root);
    const cause = then ? "its branch has moved on" : "the backup does not say which commit it was on";
    return [`stays as it was, since ${cause}. Its files as backed up are in ${inBackup}`];
  }
  const isTaken = owner !== null && owner !== root && existsSync(join(owner, ".git"));
  const notes =
    owner === null || isTaken ? await register(root, entry, then, env) : await link(root, entry).then(() => []);
  const replacedFiles = await catchUp(await requireRepository(root, env), then?.commit ?? null);
  if (replacedFiles.length === 0) return notes;
  return [
    ...notes,
    `has the last commit's ${nameSome(replacedFiles)}. What was not committed of those is in ${inBackup}`,
  ];
}

/** Makes a new entry, for a worktree that was removed since, or whose entry another data folder still uses. */
async function register(root: string, entry: string, then: Head | null, env: Environment): Promise<string[]> {
  const inert = ["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];
  const git = new Git(repositoryOf(entry), env, inert);
  const old = new Git(entry, env, inert);
  const branch = then ? then.branch : await old.lineOrNull(["symbolic-ref", "--quiet", "--short", "HEAD"]);
  const tip = branch && (await git.lineOrNull(["rev-parse", "--verify", "--quiet", `refs/heads/${branch}`]));
  const start = tip || then?.commit || (await old.lineOrNull(["rev-parse", "HEAD"]));
  if (!start) throw new Error("It was removed since the backup, which does not tell its branch.");
  const draft = `${root}-${randomUUID().slice(0, 8)}`;
  const add = ["worktree", "add", "--quiet", "--no-checkout"];
  // Git refuses a branch that is checked out elsewhere, where a commit from here would leave old files behind.
  const isBack =
    branch &&
    (await git.lineOrNull([...add, ...(tip ? ["--", draft, branch] : ["-b", branch, "--", draft, start])])) !== null;
  const fresh = `${branch ?? "throughline/worktree"}-restored-${draft.slice(-4)}`;
  if (!isBack) await git.run([...add, "-b", fresh, "--", draft, start]);
  await link(root, (await entryOf(draft, draft)) ?? entry);
  await rm(draft, { recursive: true });
  return isBack ? [] : [`is on the new branch ${fresh}${branch ? `, since ${branch} is checked out elsewhere` : ""}.`];
}

/**
 * Brings files that were backed up at one commit forward to HEAD. Work that was not committed stays, except in a file
 * that a later commit changed. Gives those files.
 */
async function catchUp({ inert }: Repository, then: string | null): Promise<string[]> {
  const base = then && (await inert.lineOrNull(["rev-parse", "--verify", "--quiet", `${then}^{commit}`]));
  const options = { timeoutMs: limits.longGitMs };
  await inert.run(["reset", "--quiet"], options);
  // With no commit to compare with, any file that the branch has ever had may be an old version.
  const stale = base
    ? (await readRawDiff(inert, [base, "HEAD"])).map(({ path }) => path)
    : await readRecords(inert, ["log", "-z", "--format=", "--name-only", "--no-renames", "-m"]);
  if (stale.length === 0) return [];
  const differing = async (): Promise<Set<string>> =>
    new Set(await readRecords(inert, ["ls-files", "-z", "--modified", "--others", "--exclude-standard"]));
  const fromHead = await differing();
  await inert.run(["read-tree", base ?? "HEAD"]);
  const uncommitted = await differing();
  await inert.run(["read-tree", "HEAD"]);
  const outdated = [...new Set(stale)].filter((path) => fromHead.has(path));
  // Once the index holds the old files, git replaces or removes exactly those.
  const input = joinRecords(outdated);
  await inert.run(["update-index", "--refresh", "-q"]).catch(() => {});
  await inert.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], { ...options, input });
  const old = await inert.line(["write-tree"]);
  await inert.run(["read-tree", "-m", "-u", old, "HEAD"], options);
  return outdated.filter((path) => uncommitted.has(path)).map(fromRaw);
}

/** Keeps the worktrees that the restore did not bring with their repositories, where it has moved either. */
async function keepOthers({ backup, dataFolder, replaced }: Folders): Promise<string[]> {
  if (!replaced) return [];
  const holder = existsSync(join(backup, "worktrees")) ? replaced : dataFolder;
  const notes: string[] = [];
  for (const name of await namesOfWorktrees(holder)) {
    const [root, before] = [join(holder, "worktrees", name), join(dataFolder, "worktrees", name)];
    const entry = await entryOf(root, before);
    const inner = entry && pathInside(entry, dataFolder);
    const isNew = !existsSync(join(backup, "worktrees", name));
    const isReplaced = inner && existsSync(join(replaced, inner));
    if (isReplaced) await link(root, join(replaced, inner));
    else if (isNew && root !== before) await rename(root, before);
    if (!isNew || !entry || (root === before && !isReplaced)) continue;
    notes.push(`The worktree ${isReplaced ? root : before} was made since the backup, and is kept with its commits.`);
  }
  return notes;
}

/** `git worktree repair` would also take over every other checkout that a copied repository lists. */
async function link(root: string, entry: string): Promise<void> {
  await writeFile(join(root, ".git"), `gitdir: ${entry}\n`);
  await writeFile(join(entry, "gitdir"), `${join(root, ".git")}\n`);
}

/** The link may be relative to where the worktree was. */
async function entryOf(root: string, wasAt: string): Promise<string | null> {
  const [, path] =
    /^gitdir: (.+\/worktrees\/[^/\n]+)/.exec(await readFile(join(root, ".git"), "utf8").catch(() => "")) ?? [];
  return path === undefined ? null : resolve(wasAt, path);
}

async function worktreeOf(entry: string): Promise<string | null> {
  const path = await readFile(join(entry, "gitdir"), "utf8").catch(() => null);
  return path === null ? null : dirname(resolve(entry, path.replace(/\n$/, "")));
}

function repositoryOf(entry: string): string {
  return dirname(dirname(entry));
}
