import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join, posix } from "node:path";
import { type Commit, NewCommit } from "../../chat/changes.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { Sandbox } from "../../runtimes/sandbox.ts";
import { nameSome } from "../../wording/amounts.ts";
import { type RawChange, readRawDiff } from "./diff.ts";
import { failureOf, type Git, literal } from "./git.ts";
import { fromRaw, joinRecords, readIndex, readRecords, toRaw, withParents } from "./raw-paths.ts";
import { baseOf, fromRoot, type Repository, requireRepository } from "./repository.ts";
import { listUncommitted, type Position, readPosition, versionOf } from "./status.ts";

/**
 * Commits changes as the status lists them, as the user and through the user's hooks. What else is staged stays so.
 * The commit is put together in an index of its own, since `git commit --only` reads the disk once more, brings back a
 * file that `git rm --cached` took out, and cannot end a merge.
 */
export async function commitFiles(
  folder: string,
  env: Environment,
  input: NewCommit,
  sandbox?: Sandbox,
  leftOut: ReadonlySet<string> = new Set(),
): Promise<Commit> {
  const request = parse(NewCommit, input);
  const repository = await requireRepository(folder, env);
  const position = await readPosition(repository);
  const { branch, base, operation, refusal } = position;
  if (refusal) throw new Problem("conflict", refusal.detail, refusal.remedy);
  const listed = (await listUncommitted(repository, position)).filter(({ path }) => !leftOut.has(path));
  const chosen = await choose(repository, listed, request);
  if (chosen.length === 0 && operation !== "merge") throw nothingToCommit();

  const root = fromRoot(repository);
  const git = root.git.within(sandbox);
  const inRoot = (change: RawChange): RawChange => ({
    ...change,
    path: posix.join(toRaw(repository.prefix), change.path),
  });
  const merged = operation === "merge" ? await pathsOfMerge(repository, position, listed, chosen) : [];
  // It lies beside the real index, where a sandbox can reach it.
  const index = join(root.gitFolder, `throughline-index-${randomUUID()}`);
  try {
    await git.run(["read-tree", "--reset", `--index-output=${index}`, base]);
    const draft = git.with({ GIT_INDEX_FILE: index });
    await stage(draft, chosen.map(inRoot));
    // This is checked after staging, so that no later write can reach the commit.
    await requireUnchanged(repository, position, chosen, request.files);
    const tree = await draft.line(["write-tree"]);
    const changes = await readRawDiff(root.inert, [base, tree]);
    requireOnly(chosen.map(inRoot), changes);

    // The real index goes first: if the server dies during a hook, the files are merely left staged.
    const undo = await updateIndex(git, tree, [...chosen.map((change) => inRoot(change).path), ...merged]);
    await runCommit(root, draft, base, request.message).catch(async (error) => {
      await undo();
      throw error;
    });
    const id = await root.inert.line(["rev-parse", "HEAD"]);
    const byHooks = (await readRawDiff(root.inert, [tree, id])).map(({ path }) => path);
    if (byHooks.length > 0) await updateIndex(git, id, byHooks);
    await git.attempt(["update-index", "-q", "--refresh"]);
    const changedByHooks = byHooks.map((path) => posix.relative(`/${repository.prefix}`, `/${fromRaw(path)}`));
    return { id, branch, changedByHooks };
  } finally {
    await rm(index, { force: true });
  }
}

async function choose({ inert }: Repository, listed: RawChange[], { paths, files }: NewCommit): Promise<RawChange[]> {
  if (paths && files) throw new Problem("invalid", "Both paths and files were given.", "Give one of them.");
  if (files) {
    const names = new Set(files.map(({ path }) => path));
    const chosen = listed.filter(({ path }) => names.has(fromRaw(path)));
    for (const { path } of chosen) names.delete(fromRaw(path));
    if (names.size > 0) throw changedSince([...names]);
    return chosen;
  }
  const names = new Set((paths ?? ["."]).map((path) => posix.normalize(path).replace(/\/$/, "")));
  const namesOf = ({ path }: RawChange): string[] => [".", ...withParents(fromRaw(path))];
  const known = new Set([".", ...listed.flatMap(namesOf)]);
  for (const name of names) {
    if (known.has(name) || (await inert.line(["ls-files", "--", literal(name)]))) continue;
    throw new Problem("conflict", `git knows no file ${name}, or ignores it.`, "Name a file that the status lists.");
  }
  return listed.filter((change) => namesOf(change).some((name) => names.has(name)));
}

/** All that is staged belongs to a merge. Git would take a part that is left out as merged, and never bring it again. */
async function pathsOfMerge(
  repository: Repository,
  { base }: Position,
  listed: RawChange[],
  chosen: RawChange[],
): Promise<string[]> {
  const staged = (await readRawDiff(fromRoot(repository).inert, ["--cached", base])).map(({ path }) => path);
  const inFolder = staged.map((path) => posix.relative(`/${toRaw(repository.prefix)}`, `/${path}`));
  const outside = inFolder.filter((path) => path.startsWith("../")).map(fromRaw);
  if (outside.length > 0) {
    const detail = `git is in the middle of a merge that also changes ${nameSome(outside)}, outside this folder.`;
    throw new Problem("conflict", detail, `Run \`git commit\` in ${repository.root}.`);
  }
  const leftOut = new Set(listed.map(({ path }) => path));
  for (const { path } of chosen) leftOut.delete(path);
  const missing = inFolder.filter((path) => leftOut.has(path)).map(fromRaw);
  if (missing.length === 0) return staged;
  const detail = `git is in the middle of a merge, and this commit would leave out its changes to ${nameSome(missing)}.`;
  throw new Problem("conflict", detail, "Commit those files too.");
}

/** A deletion, and content that git already holds, are taken from the list. Only the rest is read from the disk. */
async function stage(git: Git, changes: RawChange[]): Promise<void> {
  const isOnDisk = ({ after }: RawChange): boolean => /^1\d+ 0+$/.test(after);
  const records = changes.filter((change) => !isOnDisk(change)).map(({ after, path }) => `${after}\t${path}`);
  if (records.length > 0) await git.run(["update-index", "-z", "--index-info"], { input: joinRecords(records) });
  if (records.length === changes.length) return;
  const input = joinRecords(changes.filter(isOnDisk).map(({ path }) => path));
  await git.run(["update-index", "--add", "--replace", "-z", "--stdin"], { input, timeoutMs: limits.longGitMs });
}

async function requireUnchanged(
  repository: Repository,
  position: Position,
  chosen: RawChange[],
  files: NewCommit["files"],
): Promise<void> {
  if (!files) return;
  const seen = new Set(files.map(({ version }) => version));
  const changed: string[] = [];
  for (const change of chosen) {
    if (!seen.has(await versionOf(repository, position, change))) changed.push(fromRaw(change.path));
  }
  if (changed.length > 0) throw changedSince(changed);
}

/** A file that takes the place of a folder pushes that folder's files out, and the other way round. */
function requireOnly(chosen: RawChange[], changes: RawChange[]): void {
  const paths = new Set(chosen.map(({ path }) => path));
  const others = changes.filter(({ path }) => !paths.has(path)).map(({ path }) => fromRaw(path));
  if (others.length === 0) return;
  throw new Problem("conflict", `This commit would also delete ${nameSome(others)}.`, "Commit that deletion too.");
}

/** Stages these paths as a tree has them. Gives a function that puts them back as they were. */
export async function updateIndex(git: Git, tree: string, paths: string[]): Promise<() => Promise<void>> {
  const wanted = new Set(paths);
  const replace = async (records: string[]): Promise<void> => {
    const removals = paths.map((path) => `0 ${"0".repeat(tree.length)}\t${path}`);
    await git.run(["update-index", "-z", "--index-info"], { input: joinRecords([...removals, ...records]) });
  };
  const [entries, added, inTree] = await Promise.all([
    readIndex(git, "--stage"),
    readRecords(git, ["diff-files", "-z", "--name-only", "--ignore-submodules", "--diff-filter=A"]),
    readRecords(git, ["ls-tree", "-r", "-z", tree]),
  ]);
  await replace(inTree.filter((record) => wanted.has(record.slice(record.indexOf("\t") + 1))));
  return async () => {
    // An entry of `git add --intent-to-add` would come back as an empty file.
    const intended = new Set(added.filter((path) => wanted.has(path)));
    const before = entries.filter(({ path }) => wanted.has(path) && !intended.has(path));
    await replace(before.map(({ mode, id, stage, path }) => `${mode} ${id} ${stage}\t${path}`));
    if (intended.size === 0) return;
    const input = joinRecords([...intended].map(literal));
    await git.attempt(["add", "--intent-to-add", "--pathspec-from-file=-", "--pathspec-file-nul"], { input });
  };
}

async function runCommit(repository: Repository, draft: Git, base: string, message: string): Promise<void> {
  // On top of a newer commit, the draft would revert that commit.
  if ((await baseOf(repository)) !== base) {
    throw new Problem("conflict", "Another commit was made meanwhile.", "Look at the changes again, and commit.");
  }
  const args = ["commit", "--cleanup=whitespace", `--message=${message}`];
  const result = await draft.attempt(args, { timeoutMs: limits.longGitMs });
  if (result.code !== 0) throw explained(failureOf(args, result));
}

function changedSince(paths: string[]): Problem {
  const detail = `Nothing was committed, since the list is out of date for ${nameSome(paths)}.`;
  return new Problem("conflict", detail, "Look at the changes again, and commit.");
}

function nothingToCommit(): Problem {
  return new Problem("conflict", "There is nothing to commit.", "Change a file first.");
}

function explained(failure: Problem): Problem {
  if (/nothing (added )?to commit|no changes added/.test(failure.detail)) return nothingToCommit();
  if (!failure.detail.includes("Please tell me who you are")) return failure;
  const remedy = "Set user.name and user.email with `git config --global` on the server.";
  return new Problem("conflict", "git does not know who you are.", remedy);
}
