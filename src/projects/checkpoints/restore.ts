import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { messageOf } from "../../base/errors.ts";
import {
  noChanges,
  type PastRestore,
  type Restored,
  type RestorePreview,
  RestoreRequest,
  type Reverted,
  UndoRequest,
} from "../../chat/changes.ts";
import { BranchPoint } from "../../chat/chat.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { entryAt } from "../../store/branch-point.ts";
import { readChatRow, readLivingChat } from "../../store/chats.ts";
import {
  type BranchCheckpoint,
  deleteRestore,
  insertRestore,
  type RestoreRow,
  readCheckpointsOfBranch,
  readRestores,
} from "../../store/checkpoints.ts";
import { type Database, now } from "../../store/schema/tables.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { requireFolder } from "../../workspace/folders.ts";
import { type ProjectDeps, requireIdle } from "../deps.ts";
import { readDiff } from "../git/diff.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { backupFolderOf } from "../leftovers.ts";
import { type AgentEdit, editsOf } from "./changes.ts";
import type { Checkpoints } from "./checkpoints.ts";
import { reversed } from "./merge.ts";
import { chooseFiles, emptyPlan, type Plan, planRestore } from "./plan.ts";
import { type Edit, noFile, type ShadowRepository } from "./shadow.ts";
import { keepCopies, writeEdits } from "./write-files.ts";

/** The way from the chat's head to an entry: the turns that it leaves behind, and those that it takes up again. */
interface Route {
  chatId: string;
  headId: string | null;
  shadow: ShadowRepository;
  left: BranchCheckpoint[];
  gained: BranchCheckpoint[];
}

/**
 * Works out what would change if the files followed a rewind. Only what the turns on the way did is undone, or done
 * again.
 */
export async function previewRestore(
  deps: ProjectDeps,
  checkpoints: Checkpoints,
  chatId: string,
  to: BranchPoint,
): Promise<RestorePreview> {
  const route = await routeTo(deps.store.db, checkpoints, chatId, parse(BranchPoint, to));
  const { shadow, left, gained } = route;
  const unchecked = [...left, ...gained].filter(
    ({ problem, folder, files }) => problem || (files > 0 && folder !== shadow.folder),
  );
  return withPlan(shadow, await editsOn(deps.store.db, route), async ({ id, files }) => ({
    ...(files.length > 0 ? await readDiff(shadow.trees, await shadow.treesOf(files)) : noChanges),
    id,
    editedSince: files.filter(({ isEditedSince }) => isEditedSince).map(({ path }) => fromRaw(path)),
    unticked: files.flatMap(({ path, untickedFor: reason }) => (reason ? { path: fromRaw(path), reason } : [])),
    uncheckedTurns: unchecked.length,
  }));
}

/** The files go first: after a crash in between, the same rewind finds nothing left to restore. */
export async function rewindWithFiles(
  deps: ProjectDeps,
  checkpoints: Checkpoints,
  chatId: string,
  input: RestoreRequest,
): Promise<Restored> {
  const { to, preview, ...ticks } = parse(RestoreRequest, input);
  const route = await routeTo(deps.store.db, checkpoints, chatId, to);
  await requireIdle(deps, chatId);
  const restored = await withPlan(route.shadow, await editsOn(deps.store.db, route), async (plan) => {
    if (plan.id !== preview) {
      throw new Problem("conflict", "The files have changed since that preview.", "Look at a new one, and try again.");
    }
    return carryOut(deps, route, plan, await chooseFiles(route.shadow, plan, ticks), null);
  });
  const { cancelled } = await deps.engine.chats.rewind(chatId, to);
  return { ...restored, cancelled };
}

/** Puts the files and the chat back as they were before a restore. It is a restore too, and so can be undone. */
export async function undoRestore(
  deps: ProjectDeps,
  checkpoints: Checkpoints,
  chatId: string,
  input: UndoRequest = {},
): Promise<Restored> {
  const { restore: id } = parse(UndoRequest, input);
  await readLivingChat(deps.store.db, chatId);
  const row = (await readRestores(deps.store.db, chatId, "restore")).find((each) => id === undefined || each.id === id);
  if (!row) {
    const detail = id === undefined ? "No files were restored in this chat." : "This chat has no such restore to undo.";
    throw new Problem("not_found", detail, "To take back a turn's changes, rewind with files.");
  }
  const to = { afterEntry: row.headId };
  const shadow = checkpoints.shadowOf(row.folder);
  const way = await routeTo(deps.store.db, checkpoints, chatId, to);
  // Turns that ran since, as a retry does, leave the branch, and their changes go with them.
  const route = { ...way, shadow, left: way.left.filter(({ startedAt }) => startedAt >= row.createdAt), gained: [] };
  await requireIdle(deps, chatId);
  const own = (await shadow.edits([[row.after, row.before]])).flat().map((edit) => ({ ...edit, isSure: true }));
  const restored = await withPlan(shadow, [...(await editsOn(deps.store.db, route)), ...own], async (plan) =>
    carryOut(deps, route, plan, await chooseFiles(shadow, plan, {}), copiesOf(deps, row)),
  );
  const { cancelled } = await deps.engine.chats.rewind(chatId, to);
  // One that could not be undone in full stays listed, since it names the copies that the user still needs.
  if (restored.skipped.length === 0) await deps.store.write(({ db }) => deleteRestore(db, row.id), { chatId });
  return { ...restored, cancelled };
}

/** The newest comes first. */
export async function listRestores(deps: ProjectDeps, chatId: string): Promise<PastRestore[]> {
  const { db } = deps.store;
  await readChatRow(db, chatId);
  return (await readRestores(db, chatId, "restore")).map((row) => ({
    id: row.id,
    files: row.files,
    backup: copiesOf(deps, row),
    createdAt: row.createdAt,
  }));
}

async function routeTo(db: Database, checkpoints: Checkpoints, chatId: string, to: BranchPoint): Promise<Route> {
  const chat = await readLivingChat(db, chatId);
  const here = await readCheckpointsOfBranch(db, chat.headId);
  const there = await readCheckpointsOfBranch(db, await entryAt(db, chat, to));
  const parting = here.findIndex(({ turnId }, index) => turnId !== there[index]?.turnId);
  const shared = parting === -1 ? here.length : parting;
  const shadow = checkpoints.shadowOf((await readChatContext(db, chatId)).folder);
  return { chatId, headId: chat.headId, shadow, left: here.slice(shared), gained: there.slice(shared) };
}

async function editsOn(db: Database, { shadow, left, gained }: Route): Promise<AgentEdit[]> {
  return [...reversed(await editsOf(db, shadow, left)), ...(await editsOf(db, shadow, gained))];
}

function withPlan<T>(
  shadow: ShadowRepository,
  edits: readonly AgentEdit[],
  use: (plan: Plan) => Promise<T>,
): Promise<T> {
  if (edits.length === 0) return use(emptyPlan);
  requireFolder(shadow.folder);
  return shadow.exclusively(async () => use(await planRestore(shadow, edits)));
}

async function carryOut(
  deps: ProjectDeps,
  { chatId, headId, shadow }: Route,
  plan: Plan,
  edits: Edit[],
  earlierCopies: string | null,
): Promise<Restored> {
  const chosen = new Set(edits);
  const skipped = plan.files.filter((file) => !chosen.has(file)).map(({ path }) => fromRaw(path));
  if (edits.length === 0) return { id: null, files: 0, backup: null, skipped };
  const purpose = { kind: "restore", chatId, headId, note: null } as const;
  return { ...(await replaceFiles(deps, purpose, shadow, edits, earlierCopies)), skipped };
}

/** The copies and the row come before any file is touched, so that a change that breaks off can be undone too. */
export async function replaceFiles(
  deps: ProjectDeps,
  purpose: Pick<RestoreRow, "kind" | "chatId" | "headId" | "note">,
  shadow: ShadowRepository,
  edits: Edit[],
  earlierCopies: string | null,
): Promise<Reverted> {
  const [before, after] = await shadow.treesOf(edits);
  const replaced = edits.filter((edit) => edit.before !== noFile);
  const counts = { files: edits.length, copies: replaced.length };
  const row = { id: randomUUID(), ...purpose, folder: shadow.folder, before, after, ...counts, createdAt: now() };
  const backup = copiesOf(deps, row);
  if (backup) await keepCopies(shadow, replaced, backup);
  await deps.store.write(({ db }) => insertRestore(db, row), { chatId: row.chatId });
  await writeEdits(shadow, edits, earlierCopies).catch((error) => {
    const kept = backup ? ` The files as they were are in ${backup}` : "";
    const remedy = `Put that right and try again, or undo the ${row.kind}.${kept}`;
    throw new Problem("conflict", `The ${row.kind} broke off: ${messageOf(error)}`, remedy);
  });
  return { id: row.id, files: edits.length, backup };
}

export function copiesOf(deps: ProjectDeps, { chatId, createdAt, copies }: RestoreRow): string | null {
  return copies > 0 ? join(backupFolderOf(deps, chatId), createdAt.replaceAll(":", "-")) : null;
}
