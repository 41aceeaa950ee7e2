import { relative } from "node:path";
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
}

const inertOptions = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

/** Returns null outside a repository, and in a folder that the repository around it ignores. */
export async function findRepository(folder: string, env: Environment): Promise<Repository | null> {
  const git = new Git(folder, env);
  const inert = git.with({ GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" }, inertOptions);
  const args = ["rev-parse", "--show-toplevel"];
  const found = await inert.attempt(args);
  if (/not a git repository|must be run in a work tree/.test(found.complaint)) return null;
  if (found.code !== 0) throw failureOf(args, found);
  const root = found.output.toString().slice(0, -1);
  const prefix = relative(root, folder);
  // core.worktree can name any folder at all.
  if (prefix.split("/")[0] === "..") return null;
  if (prefix && (await inert.lineOrNull(["check-ignore", "--quiet", "."])) !== null) return null;
  return { git, inert: await withoutFilters(inert), root, prefix };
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

/** Returns the path at which git keeps one of its own files, such as `index`. */
export function gitPath(git: Git, name: string): Promise<string> {
  return git.line(["rev-parse", "--path-format=absolute", "--git-path", name]);
}

/** Returns the same repository, with paths that start at its root. */
export function fromRoot({ git, inert, root }: Repository): Repository {
  return { git: git.with({}, ["-C", root]), inert: inert.with({}, ["-C", root]), root, prefix: "" };
}

/** Git has no switch for all filters. `-c` would not do either, since a filter's name may hold an equals sign. */
async function withoutFilters(git: Git): Promise<Git> {
  const keys = await git.lineOrNull(["config", "-z", "--name-only", "--get-regexp", "^filter\\."]);
  const blanked = (keys ?? "").split("\0").flatMap((key) => (key ? [`--config-env=${key}=BLANK_FILTER`] : []));
  return git.with({ BLANK_FILTER: "" }, blanked);
}
