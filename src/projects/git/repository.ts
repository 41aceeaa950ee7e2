import { lstat, realpath } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { Environment } from "../../chat/config.ts";
import { Problem } from "../../chat/problem.ts";
import { failureOf, Git } from "./git.ts";

/** The repository that holds a folder, which need not be its root. */
export interface Repository {
  /** This git only reads. It runs no program that the repository names, and fetches nothing. */
  inert: Git;
  /** This git does what the user asked for, with hooks and filters as in a terminal. */
  git: Git;
  root: string;
  /** The folder's path from the repository's root. */
  prefix: string;
  /** Git keeps its files for this checkout here. A linked worktree has its own. */
  gitFolder: string;
  index: string;
  objects: string;
}

const places = [["--show-toplevel"], ["--absolute-git-dir"], ["--git-path", "index"], ["--git-path", "objects"]];
const askPlaces = ["rev-parse", "--path-format=absolute"];

const inertOptions = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

/** Returns null outside a repository, and in a folder that the repository around it ignores. */
export async function findRepository(folder: string, env: Environment): Promise<Repository | null> {
  if (!(await mayBeInRepository(folder))) return null;
  const git = new Git(folder, env);
  const inert = git.with({ GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" }, inertOptions);
  const args = [...askPlaces, ...places.flat()];
  const found = await inert.attempt(args);
  if (/not a git repository|must be run in a work tree/.test(found.complaint)) return null;
  if (found.code !== 0) throw failureOf(args, found);
  const lines = found.output.toString().slice(0, -1).split("\n");
  // A path that holds a line break has to be asked for by itself.
  const [root = "", gitFolder = "", index = "", objects = ""] =
    lines.length === places.length
      ? lines
      : await Promise.all(places.map((each) => inert.line([...askPlaces, ...each])));
  const prefix = relative(root, folder);
  // core.worktree can name any folder at all.
  if (prefix.split("/")[0] === "..") return null;
  if (prefix && (await inert.lineOrNull(["check-ignore", "--quiet", "."])) !== null) return null;
  return { git, inert: await withoutFilters(inert), root, prefix, gitFolder, index, objects };
}

/** Spares a folder a process where no `.git` lies in it or above it. In any doubt, git is asked. */
async function mayBeInRepository(folder: string): Promise<boolean> {
  const real = await realpath(folder).catch(() => null);
  if (real === null) return true;
  for (let at = real; ; at = dirname(at)) {
    if (await lstat(join(at, ".git")).catch((error) => codeOf(error) !== "ENOENT")) return true;
    if (at === dirname(at)) return false;
  }
}

export async function requireRepository(folder: string, env: Environment): Promise<Repository> {
  const repository = await findRepository(folder, env);
  if (repository) return repository;
  throw new Problem("conflict", `${folder} is not in a git repository.`, "Run `git init` there first.");
}

/** Returns null on a detached HEAD. */
export function branchOf({ inert }: Repository): Promise<string | null> {
  return inert.lineOrNull(["symbolic-ref", "--quiet", "--short", "HEAD"]);
}

/** Returns null before the first commit. */
export function headOf({ inert }: Repository): Promise<string | null> {
  return inert.lineOrNull(["rev-parse", "--quiet", "--verify", "HEAD"]);
}

/** Returns what the next commit is compared with: HEAD, or before the first commit an empty tree. */
export async function baseOf(repository: Repository): Promise<string> {
  return (await headOf(repository)) ?? repository.inert.line(["hash-object", "-t", "tree", "--stdin"]);
}

/** Returns the same repository, with paths that start at its root. */
export function fromRoot(repository: Repository): Repository {
  const { git, inert, root } = repository;
  return { ...repository, git: git.with({}, ["-C", root]), inert: inert.with({}, ["-C", root]), prefix: "" };
}

/** Git has no switch for all filters. `-c` would not do either, since a filter's name may hold an equals sign. */
async function withoutFilters(git: Git): Promise<Git> {
  const keys = await git.lineOrNull(["config", "-z", "--name-only", "--get-regexp", "^filter\\."]);
  const blanked = (keys ?? "").split("\0").flatMap((key) => (key ? [`--config-env=${key}=BLANK_FILTER`] : []));
  return git.with({ BLANK_FILTER: "" }, blanked);
}
