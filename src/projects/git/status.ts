import { cp, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Changes, type GitStatus, noChanges } from "../../chat/changes.ts";
import type { Environment } from "../../chat/config.ts";
import { codeOf } from "../../chat/problem.ts";
import { readDiff } from "./diff.ts";
import type { Git } from "./git.ts";
import { branchOf, findRepository, headOf, type Repository } from "./repository.ts";

export async function readStatus(folder: string, env: Environment, path?: string): Promise<GitStatus> {
  const repository = await findRepository(folder, env);
  if (!repository) return { isRepository: false, branch: null, ...noChanges };
  const [branch, changes] = await Promise.all([branchOf(repository), readUncommitted(repository, path)]);
  return { isRepository: true, branch, ...changes };
}

/** How the folder differs from HEAD: staged or not, new files too. It writes nothing into the repository. */
async function readUncommitted(repository: Repository, path?: string): Promise<Changes> {
  const scratch = await mkdtemp(join(tmpdir(), "throughline-index-"));
  try {
    const git = await onCopyOfIndex(repository.inert, scratch);
    // It fails for a nested repository with no commit, and still adds the rest.
    await git.attempt(["add", "--intent-to-add", "--ignore-errors", "."]);
    const base = (await headOf(repository)) ?? (await git.line(["hash-object", "-t", "tree", "--stdin"]));
    return await readDiff(git, ["--relative", base], path);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function onCopyOfIndex(git: Git, scratch: string): Promise<Git> {
  const pathOf = async (name: string): Promise<string> =>
    resolve(git.folder, await git.line(["rev-parse", "--git-path", name]));
  const [index, objects] = await Promise.all([pathOf("index"), pathOf("objects")]);
  // Git judges by the index's own time which of its entries can be trusted.
  await cp(index, join(scratch, "index"), { preserveTimestamps: true, dereference: true }).catch((error) => {
    if (codeOf(error) !== "ENOENT") throw error;
  });
  await mkdir(join(scratch, "info"));
  await writeFile(join(scratch, "info", "alternates"), `${objects}\n`);
  const env = { GIT_INDEX_FILE: join(scratch, "index"), GIT_OBJECT_DIRECTORY: scratch };
  return git.with(env, ["-c", "core.splitIndex=false"]);
}
