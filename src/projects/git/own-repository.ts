import { randomUUID } from "node:crypto";
import { cp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Git } from "./git.ts";
import type { Repository } from "./repository.ts";

/** Gives a folder a repository with a worktree's commits, which needs no other. It replaces the folder's `.git`. */
export async function giveOwnRepository(worktree: Repository, folder: string, env: Environment): Promise<void> {
  const git = new Git(folder, env);
  const draft = join(folder, `.git-${randomUUID()}`);
  try {
    const how = ["--quiet", "--bare", "--no-local", "--single-branch"];
    await git.run(["clone", ...how, "--", worktree.root, draft], { timeoutMs: limits.longGitMs });
    // What is ignored by this file alone, such as a key, must not show up as a new file to commit.
    const exclude = await worktree.inert.line(["rev-parse", "--path-format=absolute", "--git-path", "info/exclude"]);
    await cp(exclude, join(draft, "info/exclude")).catch((error) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    await rm(join(folder, ".git"), { recursive: true, force: true });
    await rename(draft, join(folder, ".git"));
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
  await git.run(["config", "core.bare", "false"]);
  await git.attempt(["config", "--remove-section", "remote.origin"]);
  await git.run(["read-tree", "HEAD"]);
}
