import { type Changes, type Reverted, RevertRequest, UndoRevertRequest } from "../../chat/changes.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { readLivingChat } from "../../store/chats.ts";
import { readRestores } from "../../store/checkpoints.ts";
import { joinRenames } from "../../wording/file-changes.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { requireFolder } from "../../workspace/folders.ts";
import type { Checkpoints } from "../checkpoints/checkpoints.ts";
import { linesOf, reversed } from "../checkpoints/merge.ts";
import { planRestore } from "../checkpoints/plan.ts";
import { copiesOf, replaceFiles } from "../checkpoints/restore.ts";
import { type Edit, noFile, type ShadowRepository } from "../checkpoints/shadow.ts";
import { storeFiles } from "../checkpoints/snapshot.ts";
import { findObstacles } from "../checkpoints/write-files.ts";
import { type ProjectDeps, requireIdle } from "../deps.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { hunksOf, withoutHunk } from "./hunks.ts";
import { readSides, type Sides } from "./sides.ts";

/** Takes back files, or one hunk, of a diff. It changes the folder alone, with no index and no commit. */
export async function revert(
  deps: ProjectDeps,
  checkpoints: Checkpoints,
  chatId: string,
  input: RevertRequest,
): Promise<Reverted> {
  const request = parse(RevertRequest, input);
  const { headId } = await readLivingChat(deps.store.db, chatId);
  const context = await readChatContext(deps.store.db, chatId);
  requireFolder(context.folder);
  await requireIdle(deps, chatId);
  const shadow = checkpoints.shadowOf(context.folder);
  return shadow.exclusively(async () => {
    // The sides are stored before the versions are checked, so that nothing newer than what was shown is replaced.
    const sides = await readSides(deps, context, shadow, request);
    const files = requireShown(await sides.show(), sides, request);
    await requireOnDisk(shadow, sides.edits);
    const { hunk } = request;
    const edits = hunk === undefined ? reversed(sides.edits) : await editsForHunk(shadow, sides, files, hunk);
    const [blocked] = await findObstacles(shadow.folder, edits);
    if (blocked) {
      const [path, obstacle] = blocked.map(fromRaw);
      throw new Problem("conflict", `${path} cannot come back while ${obstacle} is in its way.`, "Move that away.");
    }
    const note = `Reverted ${hunk === undefined ? "changes" : "one hunk of the changes"} to ${namesOf(edits)}.`;
    return replaceFiles(deps, { kind: "revert", chatId, headId, note }, shadow, edits, null);
  });
}

/** Later edits to other lines stay. An undo is a revert too, and so can be undone. */
export async function undoRevert(
  deps: ProjectDeps,
  checkpoints: Checkpoints,
  chatId: string,
  input: UndoRevertRequest = {},
): Promise<Reverted> {
  const { revert: id } = parse(UndoRevertRequest, input);
  const { headId } = await readLivingChat(deps.store.db, chatId);
  const row = (await readRestores(deps.store.db, chatId, "revert")).find((each) => id === undefined || each.id === id);
  if (!row)
    throw new Problem("not_found", "This chat has no such revert to undo.", "Give the id of one of its reverts.");
  requireFolder(row.folder);
  await requireIdle(deps, chatId);
  const [shadow, copies] = [checkpoints.shadowOf(row.folder), copiesOf(deps, row)];
  const edits = (await shadow.edits([[row.after, row.before]])).flat().map((edit) => ({ ...edit, isSure: true }));
  return shadow.exclusively(async () => {
    const { files } = await planRestore(shadow, edits);
    if (files.length === 0) throw new Problem("conflict", "That revert is already undone.", "Nothing is left to do.");
    const clash = files.find(({ untickedFor }) => untickedFor !== null);
    if (clash) {
      const remedy = copies ? `Take what you need from the copy in ${copies}` : "Change the file by hand.";
      throw new Problem("conflict", `Nothing was undone, since ${fromRaw(clash.path)} has changed again.`, remedy);
    }
    const note = `Undid a revert of ${namesOf(files)}.`;
    return replaceFiles(deps, { kind: "revert", chatId, headId, note }, shadow, files, copies);
  });
}

function namesOf(edits: Edit[]): string {
  return edits.map(({ path }) => JSON.stringify(fromRaw(path))).join(", ");
}

function requireShown(shown: Changes, { edits }: Sides, request: RevertRequest): Changes["files"] {
  return request.files.map(({ path, version }) => {
    const file = shown.files.find((each) => each.path === path && each.version === version);
    // Two names that are not UTF-8 can read the same.
    if (file && edits.filter((edit) => fromRaw(edit.path) === path).length === 1) return file;
    const detail = `Nothing was reverted, since ${path} is no longer as that diff showed it.`;
    throw new Problem("conflict", detail, "Look at the diff again, and revert from there.");
  });
}

/** The diff of a turn or a chat shows files as the turns left them, which may be long ago. */
async function requireOnDisk(shadow: ShadowRepository, edits: Edit[]): Promise<void> {
  const present = await storeFiles(
    shadow,
    edits.map(({ path }) => path),
  );
  const changed = edits.find(({ path, after }) => (present.get(path) ?? noFile) !== after);
  if (!changed) return;
  const detail = `Nothing was reverted, since ${fromRaw(changed.path)} has changed after what that diff shows.`;
  throw new Problem("conflict", detail, "Revert it from a diff that holds the later change too, or rewind with files.");
}

async function editsForHunk(
  shadow: ShadowRepository,
  { edits, show }: Sides,
  files: Changes["files"],
  number: number,
): Promise<Edit[]> {
  const [file, another] = joinRenames(files);
  if (!file || another) throw new Problem("invalid", "A hunk is in one file.", "Give one, or both paths of a rename.");
  const patch = file.patch ?? (file.status === "renamed" ? null : (await show(file.path)).files[0]?.patch);
  const hunks = hunksOf(patch ?? "");
  const hunk = hunks[number - 1];
  if (!hunk) {
    const remedy = hunks.length > 0 ? `Give a number from 1 to ${hunks.length}.` : "Revert the whole file.";
    throw new Problem("invalid", `${file.path} has no hunk ${number}.`, remedy);
  }
  if (file.status === "added" || file.status === "deleted") return reversed(edits);
  const editOf = (path?: string): Edit | undefined => edits.find((edit) => fromRaw(edit.path) === path);
  const [old, own] = [editOf(file.paths[0]), editOf(file.path)];
  const [[oldMode = "", oldId = ""], [mode = "", ownId = ""]] = [
    old?.before.split(" ") ?? [],
    own?.after.split(" ") ?? [],
  ];
  const [oldLines, ownLines] = await Promise.all([linesOf(shadow, oldId), linesOf(shadow, ownId)]);
  const isSameKind = oldMode.slice(0, 2) === mode.slice(0, 2);
  const text = isSameKind && oldLines && ownLines ? withoutHunk(oldLines, ownLines, hunk) : null;
  if (!own || text === null) {
    throw new Problem("conflict", `${file.path} cannot be reverted in parts.`, "Revert the whole file.");
  }
  const id = await shadow.trees.line(["hash-object", "-w", "--stdin"], { input: Buffer.from(text, "latin1") });
  return [{ path: own.path, before: own.after, after: `${mode} ${id}` }];
}
