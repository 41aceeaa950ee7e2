import { posix } from "node:path";
import type { Changes, RevertRequest } from "../../chat/changes.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { readTurnRow } from "../../store/turns.ts";
import { type ChatContext, sandboxOf } from "../../workspace/chat-context.ts";
import {
  checkpointsOfChat,
  checkpointsOfTurn,
  describeTotals,
  editsThatStand,
  totalsOf,
} from "../checkpoints/changes.ts";
import { type Edit, noFile, type ShadowRepository, type Version } from "../checkpoints/shadow.ts";
import { storeFiles } from "../checkpoints/snapshot.ts";
import type { ProjectDeps } from "../deps.ts";
import type { RawChange } from "../git/diff.ts";
import { failureOf, type Git } from "../git/git.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { requireRepository } from "../git/repository.ts";
import { listUncommitted, readChanges, readPosition } from "../git/status.ts";
import { findFork } from "./branch.ts";

/** A diff as it would be shown now, with both sides of the requested files stored in the shadow repository. */
export interface Sides {
  edits: Edit[];
  show(path?: string): Promise<Changes>;
}

/** Call it within the shadow's lock. */
export async function readSides(
  deps: ProjectDeps,
  context: ChatContext,
  shadow: ShadowRepository,
  { of, turnId, files }: RevertRequest,
): Promise<Sides> {
  const { db } = deps.store;
  const { chat, folder } = context;
  const paths = new Set(files.map(({ path }) => path));
  const isWanted = ({ path }: { path: string }): boolean => paths.has(fromRaw(path));
  if (of === "chat" || of === "turn") {
    const rows = turnId
      ? await checkpointsOfTurn(db, await readTurnRow(db, turnId))
      : await checkpointsOfChat(db, chat);
    const totals = await totalsOf(shadow, await editsThatStand(db, shadow, rows));
    return { edits: totals.filter(isWanted), show: (path) => describeTotals(shadow, totals, { path }) };
  }
  const repository = await requireRepository(folder, deps.env);
  const position = await readPosition(repository);
  if (of === "branch") position.base = (await findFork(deps, chat.id, repository)).commit;
  const changes = (await listUncommitted(repository, position)).filter(isWanted);
  for (const change of changes) requireStorable(shadow, change);
  const onDisk = await storeFiles(
    shadow,
    changes.map(({ path }) => path),
  );
  const git = repository.git.within(sandboxOf(deps, context));
  const edits: Edit[] = [];
  for (const change of changes) {
    const own = onDisk.get(change.path) ?? noFile;
    if ((own === noFile) !== isMissing(change.after)) throw notPlain(change, "is not on disk as git lists it");
    edits.push({ path: change.path, before: await storeOld(git, repository.prefix, shadow, change, own), after: own });
  }
  return { edits, show: (path) => readChanges(repository, position, { path }) };
}

/** Stores the old side as a checkout would write it: with the line breaks and filters that the repository asks for. */
async function storeOld(
  git: Git,
  prefix: string,
  shadow: ShadowRepository,
  change: RawChange,
  own: Version,
): Promise<Version> {
  if (isMissing(change.before)) return noFile;
  const [mode = "", id = ""] = change.before.split(" ");
  const how = mode === "120000" ? ["blob"] : ["--filters", `--path=${posix.join(prefix, fromRaw(change.path))}`];
  const args = ["cat-file", ...how, id];
  const result = await git.attempt(args, { timeoutMs: limits.longGitMs });
  if (result.isCut) throw notPlain(change, "is too large");
  if (result.code !== 0) throw failureOf(args, result);
  const stored = await shadow.trees.line(["hash-object", "-w", "--stdin"], { input: result.output });
  // A repository may ignore modes, and then the file keeps its own.
  return `${change.after.startsWith(mode) ? own.split(" ")[0] : mode} ${stored}`;
}

function requireStorable(shadow: ShadowRepository, change: RawChange): void {
  if (shadow.isCredential(change.path)) throw notPlain(change, "may hold credentials, of which no copy is ever kept");
  if ([change.before, change.after].some((side) => side.startsWith("160000"))) {
    throw notPlain(change, "is a repository of its own");
  }
}

function isMissing(side: string): boolean {
  return side.startsWith("000000");
}

function notPlain({ path }: RawChange, cause: string): Problem {
  return new Problem("conflict", `Nothing was reverted, since ${fromRaw(path)} ${cause}.`, "Use git for this one.");
}
