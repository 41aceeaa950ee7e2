import { digest } from "../../base/digest.ts";
import { oneLine, shorten } from "../../base/text.ts";
import { type Changes, type Checkpoint, noChanges } from "../../chat/changes.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { type ChatRow, readChatRow } from "../../store/chats.ts";
import {
  type BranchCheckpoint,
  type CheckpointRow,
  findCheckpoint,
  findRunningCheckpoint,
  readCheckpointsOfBranch,
  readRevertsSince,
} from "../../store/checkpoints.ts";
import { readPrompts } from "../../store/prompts.ts";
import { type Database, parseOrNull } from "../../store/schema/tables.ts";
import { readTurnRow, type TurnRow } from "../../store/turns.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { type DiffPart, readDiff } from "../git/diff.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { applyEdits, byFile, reversed } from "./merge.ts";
import { type Edit, noFile, type ShadowRepository } from "./shadow.ts";
import { spelledOutFinder } from "./spelled-out.ts";

/** Some files before and after a stretch of a turn's tool calls, as two trees in the folder's shadow repository. */
export interface Step {
  before: string;
  after: string;
  /** It is false where someone else may have made these changes. */
  isSure: boolean;
}

export interface AgentEdit extends Edit, Pick<Step, "isSure"> {}

/** What several edits made of one file. */
interface Total extends Edit {
  isUncertain: boolean;
}

/** Returns what a turn has changed so far. */
export async function changesOfTurn(
  db: Database,
  checkpoints: { shadowOf(folder: string): ShadowRepository },
  turnId: string,
  part?: DiffPart,
): Promise<Changes> {
  const rows = await checkpointsOfTurn(db, await readTurnRow(db, turnId));
  return rows[0] ? changesOf(db, checkpoints.shadowOf(rows[0].folder), rows, part) : noChanges;
}

/** Returns what the branch's turns changed in the chat's folder, all together. */
export async function changesOfChat(
  db: Database,
  checkpoints: { shadowOf(folder: string): ShadowRepository },
  chatId: string,
  part?: DiffPart,
): Promise<Changes> {
  const { chat, folder } = await readChatContext(db, chatId);
  return changesOf(db, checkpoints.shadowOf(folder), await checkpointsOfChat(db, chat), part);
}

export async function checkpointsOfTurn(db: Database, { id, startedAt }: TurnRow): Promise<BranchCheckpoint[]> {
  const row = await findCheckpoint(db, id);
  if (row?.problem && row.files === 0) {
    throw new Problem("conflict", "This turn has no checkpoint.", JSON.parse(row.problem));
  }
  return row ? [{ ...row, startedAt: startedAt ?? "" }] : [];
}

export async function checkpointsOfChat(
  db: Database,
  chat: Pick<ChatRow, "id" | "headId">,
): Promise<BranchCheckpoint[]> {
  const running = await findRunningCheckpoint(db, chat.id);
  const rows = await readCheckpointsOfBranch(db, chat.headId);
  return running && !rows.some(({ turnId }) => turnId === running.turnId) ? [...rows, running] : rows;
}

/** Returns the turns of the chat's branch that changed files or could not be checked, oldest first. */
export async function listCheckpoints(db: Database, chatId: string): Promise<Checkpoint[]> {
  const rows = await readCheckpointsOfBranch(db, (await readChatRow(db, chatId)).headId);
  return Promise.all(rows.filter(({ files, problem }) => files > 0 || problem).map((row) => describeTurn(db, row)));
}

/** Returns what the tools of these turns did in the shadow's folder, or may have done, in order. */
export async function editsOf(
  db: Database,
  shadow: ShadowRepository,
  rows: readonly CheckpointRow[],
): Promise<(AgentEdit & { turnId: string })[]> {
  const steps = rows
    .filter(({ folder }) => folder === shadow.folder)
    .flatMap((row) => stepsOf(row).map((step) => ({ ...step, turnId: row.turnId })));
  if (steps.length === 0) return [];
  const pairs = steps.map(({ before, after }) => [before, after] as const);
  const edits = await shadow.edits(pairs);
  const isSpelledOut = spelledOutFinder(db, shadow);
  const all = [];
  for (const [at, { isSure, turnId }] of steps.entries()) {
    // A snapshot of format 8 may still name a credential.
    for (const edit of (edits[at] ?? []).filter(({ path }) => !shadow.isCredential(path)))
      all.push({ ...edit, turnId, isSure: isSure || (await isSpelledOut(turnId, edit)) });
  }
  return all;
}

export function stepsOf({ steps }: CheckpointRow): Step[] {
  return JSON.parse(steps);
}

async function changesOf(
  db: Database,
  shadow: ShadowRepository,
  rows: readonly BranchCheckpoint[],
  part?: DiffPart,
): Promise<Changes> {
  const edits = await editsThatStand(db, shadow, rows);
  if (edits.length === 0) return noChanges;
  return shadow.exclusively(async () => describeTotals(shadow, await totalsOf(shadow, edits), part));
}

/** Returns the turns' edits, and after each the reverts that began from the file as it left it. */
export async function editsThatStand(
  db: Database,
  shadow: ShadowRepository,
  rows: readonly BranchCheckpoint[],
): Promise<AgentEdit[]> {
  const ofTurns = await editsOf(db, shadow, rows);
  const reverts = ofTurns.length > 0 ? await readRevertsSince(db, shadow.folder, rows[0]?.startedAt ?? "") : [];
  if (reverts.length === 0) return ofTurns;
  const pairs = reverts.map(({ before, after }) => [before, after] as const);
  const starts = new Map(rows.map(({ turnId, startedAt }) => [turnId, startedAt]));
  const timed = [
    ...ofTurns.map((edit) => ({ ...edit, time: starts.get(edit.turnId) ?? "", isRevert: false })),
    ...(await shadow.edits(pairs)).flatMap((edits, at) =>
      edits.map((edit) => ({ ...edit, isSure: true, time: reverts[at]?.createdAt ?? "", isRevert: true })),
    ),
  ].sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  const latest = new Map<string, string>();
  const passedOver = new Set<string>();
  return timed.filter(({ path, before, after, isRevert }) => {
    // Undoing a revert of someone else's change brings that change back, and it is still not these turns'.
    if (isRevert && passedOver.delete(JSON.stringify([path, after, before]))) return false;
    const stands = !isRevert || latest.get(path) === before;
    if (stands) latest.set(path, after);
    else passedOver.add(JSON.stringify([path, before, after]));
    return stands;
  });
}

/**
 * Pairs each file as the edits left it with the same file with them undone. What others wrote in between is in both.
 * Call it, and `describeTotals`, within the shadow's lock.
 */
export async function totalsOf(shadow: ShadowRepository, all: readonly AgentEdit[]): Promise<Total[]> {
  const totals: Total[] = [];
  for (const [path, edits] of byFile(all)) {
    const after = edits.at(-1)?.after ?? noFile;
    const { result: before, hasConflict } = await applyEdits(shadow, after, reversed(edits));
    totals.push({ path, before, after, isUncertain: hasConflict || edits.some(({ isSure }) => !isSure) });
  }
  return totals;
}

export async function describeTotals(shadow: ShadowRepository, totals: Total[], part?: DiffPart): Promise<Changes> {
  const byPath = new Map(totals.map((total) => [fromRaw(total.path), total]));
  const { files, omitted } = await readDiff(shadow.trees, await shadow.treesOf(totals), part);
  const versioned = files.map((file) => {
    const { before, after, isUncertain } = byPath.get(file.path) ?? {};
    return { ...file, version: digest(file.path, before, after), ...(isUncertain && { uncertain: true }) };
  });
  return { files: versioned, omitted };
}

async function describeTurn(db: Database, row: CheckpointRow): Promise<Checkpoint> {
  const [prompt] = await readPrompts(db, row.turnId);
  const text = oneLine(shorten(prompt?.text ?? "", limits.labelChars));
  return { turnId: row.turnId, prompt: text, files: row.files, problem: parseOrNull<string>(row.problem) };
}
