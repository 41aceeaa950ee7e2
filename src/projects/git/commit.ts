import { type Commit, NewCommit } from "../../chat/changes.ts";
import type { Environment } from "../../chat/config.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { Sandbox } from "../../runtimes/sandbox.ts";
import { failureOf, literal } from "./git.ts";
import { branchOf, requireRepository } from "./repository.ts";

const fromStdin = ["--pathspec-from-file=-", "--pathspec-file-nul"];

/** Commits files as they are on the disk, as the user and through the user's hooks. What else is staged stays so. */
export async function commitFiles(
  folder: string,
  env: Environment,
  input: NewCommit,
  sandbox?: Sandbox,
): Promise<Commit> {
  const { message, paths } = parse(NewCommit, input);
  const repository = await requireRepository(folder, env);
  const git = repository.git.within(sandbox);
  const chosen = paths && new Set(paths);
  const others = (await git.run(["ls-files", "-z", "--others", "--exclude-standard"])).toString().split("\0");
  const isChosen = (path: string): boolean =>
    !chosen || path.split("/").some((_, depth, steps) => chosen.has(steps.slice(0, depth + 1).join("/")));
  const added = others.filter((path) => path && !path.endsWith("/") && isChosen(path));

  if (added.length > 0) await git.run(["add", "--intent-to-add", ...fromStdin], { input: pathspecs(added) });
  const args = ["commit", "--only", "--cleanup=whitespace", `--message=${message}`, ...fromStdin];
  try {
    const result = await git.attempt(args, { input: pathspecs(paths ?? ["."]), timeoutMs: limits.longGitMs });
    if (result.code !== 0) throw explained(failureOf(args, result));
  } catch (error) {
    await git.attempt(["update-index", "-z", "--force-remove", "--stdin"], { input: added.join("\0") });
    throw error;
  }
  return { id: await git.line(["rev-parse", "HEAD"]), branch: await branchOf(repository) };
}

function pathspecs(paths: string[]): string {
  return paths.map(literal).join("\0");
}

function explained(failure: Problem): Problem {
  if (/nothing (added )?to commit|no changes added|pathspec ':\(literal\)\.' did not/.test(failure.detail)) {
    return new Problem("conflict", "There is nothing to commit.", "Change a file first.");
  }
  if (!failure.detail.includes("Please tell me who you are")) return failure;
  const remedy = "Set user.name and user.email with `git config --global` on the server.";
  return new Problem("conflict", "git does not know who you are.", remedy);
}
