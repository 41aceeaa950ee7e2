import { existsSync } from "node:fs";
import { lstat, readFile } from "node:fs/promises";
import { join, relative } from "node:path";
import type { GitStatus } from "../../chat/changes.ts";
import { limits } from "../../chat/limits.ts";
import { nameSome } from "../../wording/amounts.ts";
import { fromRaw, type IndexEntry, onDisk, readIndex, readRecords } from "./raw-paths.ts";
import { fromRoot, type Repository } from "./repository.ts";

type Operation = GitStatus["operation"];
export type Progress = Pick<GitStatus, "operation" | "conflicts" | "refusal">;

/** Returns what git is in the middle of, and whether that stands in the way of a commit. */
export async function readProgress(repository: Repository): Promise<Progress> {
  const [operation, open] = await Promise.all([operationOf(repository), openConflicts(fromRoot(repository))]);
  const conflicts = open.map((path) => relative(`/${repository.prefix}`, `/${fromRaw(path)}`));
  return { operation, conflicts, refusal: refusalOf(operation, conflicts) };
}

export async function operationOf({ inert, gitFolder }: Repository): Promise<Operation> {
  // These two are no files in a repository that keeps its refs in a reftable.
  const refs = await inert.line(["cat-file", "--batch-check"], { input: "CHERRY_PICK_HEAD\nREVERT_HEAD\n" });
  const has = (name: string): boolean => existsSync(join(gitFolder, name));
  const [isPicking, isReverting] = refs.split("\n").map((line) => !line.endsWith(" missing"));
  // Between two commits of a series, only its list of steps is left.
  const steps = await readFile(join(gitFolder, "sequencer/todo"), "utf8").catch(() => "");
  if (has("rebase-apply/applying")) return "am";
  if (has("rebase-apply") || has("rebase-merge")) return "rebase";
  if (isPicking || steps.startsWith("pick")) return "cherry-pick";
  if (isReverting || steps.startsWith("revert")) return "revert";
  if (has("BISECT_LOG")) return "bisect";
  return has("MERGE_HEAD") ? "merge" : null;
}

function refusalOf(operation: Operation, conflicts: string[]): Progress["refusal"] {
  const during =
    operation && `git is in the middle of ${operation === "am" ? "applying patches (git am)" : `a ${operation}`}.`;
  const open = conflicts.length > 0 && `A conflict is still open in ${nameSome(conflicts)}.`;
  const detail = [during, open].filter(Boolean).join(" ");
  if (operation === "bisect") return { detail, remedy: "End it with `git bisect reset` first." };
  if (operation && operation !== "merge") {
    return { detail, remedy: `Finish it with \`git ${operation} --continue\`, or run \`git ${operation} --abort\`.` };
  }
  const remedy = "Take out the conflict markers. Where a file has none, settle it with `git add` or `git rm`.";
  return open ? { detail, remedy } : null;
}

/** `git add` calls a conflict resolved without looking, so the files that it has settled are checked too. */
async function openConflicts(repository: Repository): Promise<string[]> {
  const { inert } = repository;
  const all = await readIndex(inert, "--unmerged", "--resolve-undo");
  const isUnmerged = new Set(all.filter(({ isSettled }) => !isSettled).map(({ path }) => path));
  const entries = all.filter(({ path, isSettled }) => !(isSettled && isUnmerged.has(path)));
  const open: string[] = [];
  for (const path of new Set(entries.map((entry) => entry.path))) {
    const sides = entries.filter((entry) => entry.path === path && entry.stage > 1 && entry.mode.startsWith("100"));
    const text = await textOnDisk(repository, path);
    // An edit shows that a conflict is resolved only where git wrote markers into the file.
    const needsAdding =
      isUnmerged.has(path) && (text === null || sides.length < 2 || !(await mergesAsText(repository, path)));
    if (needsAdding || (await hasNewMarkers(repository, path, text ?? "", sides))) open.push(path);
  }
  return open;
}

async function textOnDisk({ root }: Repository, path: string): Promise<string | null> {
  const stats = await lstat(onDisk(root, path)).catch(() => null);
  if (!stats?.isFile() || stats.size > limits.gitOutputBytes) return null;
  const text = await readFile(onDisk(root, path), "latin1");
  return text.includes("\0") ? null : text;
}

async function mergesAsText({ inert }: Repository, path: string): Promise<boolean> {
  const [, , driver = ""] = await readRecords(inert, ["check-attr", "-z", "--stdin", "merge"], [path]);
  return ["unspecified", "set", "text"].includes(driver);
}

/** A manual or a test may hold such lines on purpose, and then one of the sides or the last commit has them too. */
async function hasNewMarkers({ inert }: Repository, path: string, text: string, sides: IndexEntry[]): Promise<boolean> {
  const countIn = (content: string | null): number => content?.match(/^(<{7,}|>{7,})( |\r?$)/gm)?.length ?? 0;
  const count = countIn(text);
  if (count === 0) return false;
  const names = [...sides.map(({ id }) => id), `HEAD:${fromRaw(path)}`];
  const known = await Promise.all(names.map((name) => inert.lineOrNull(["cat-file", "blob", name])));
  return known.every((content) => countIn(content) < count);
}
