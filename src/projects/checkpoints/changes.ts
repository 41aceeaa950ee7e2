import { type Changes, type Checkpoint, noChanges } from "../../chat/changes.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { oneLine, shorten } from "../../chat/text.ts";
import { readSetting } from "../../engine/setting.ts";
import { readChatRow } from "../../store/chats.ts";
import { type CheckpointRow, findCheckpoint, readCheckpointsOfBranch } from "../../store/checkpoints.ts";
import { readPrompts } from "../../store/prompts.ts";
import { type Database, parseOrNull } from "../../store/schema/tables.ts";
import { readTurnRow } from "../../store/turns.ts";
import { readDiff } from "../git/diff.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Edit, Shadow } from "./shadow.ts";

export async function changesOfTurn(
  db: Database,
  checkpoints: Checkpoints,
  turnId: string,
  path?: string,
): Promise<Changes> {
  if (!(await readTurnRow(db, turnId)).endedAt) {
    throw new Problem("conflict", "This turn has not ended.", "Wait for it, or look at the project's git status.");
  }
  const row = await findCheckpoint(db, turnId);
  if (row?.problem) throw new Problem("conflict", "This turn has no checkpoint.", JSON.parse(row.problem));
  if (!row?.before || !row.after) return noChanges;
  const shadow = checkpoints.shadowOf(row.folder);
  await shadow.requireTrees([row.before, row.after]);
  return readDiff(shadow.trees, [row.before, row.after], path);
}

/** Each file that the branch's turns changed in the chat's folder, from before the first of them to after the last. */
export async function changesOfChat(
  db: Database,
  checkpoints: Checkpoints,
  chatId: string,
  path?: string,
): Promise<Changes> {
  const { chat, folder } = await readSetting(db, chatId);
  const shadow = checkpoints.shadowOf(folder);
  const edits = await editsOf(shadow, await readCheckpointsOfBranch(db, chat.headId));
  if (edits.length === 0) return noChanges;
  return shadow.exclusively(async () => {
    const trees = [await shadow.compose(null, firstVersions(edits)), await shadow.compose(null, lastVersions(edits))];
    return readDiff(shadow.trees, trees, path);
  });
}

/** The turns of the chat's branch that changed files or could not be checked, oldest first. */
export async function listCheckpoints(db: Database, chatId: string): Promise<Checkpoint[]> {
  const rows = await readCheckpointsOfBranch(db, (await readChatRow(db, chatId)).headId);
  return Promise.all(rows.filter(({ files, problem }) => files > 0 || problem).map((row) => describeTurn(db, row)));
}

/** What these turns did in the shadow's folder, in order. */
export async function editsOf(shadow: Shadow, rows: readonly CheckpointRow[]): Promise<Edit[]> {
  const pairs = rows.flatMap(({ folder, before, after, files }) =>
    folder === shadow.folder && before && after && files > 0 ? [[before, after] as const] : [],
  );
  if (pairs.length === 0) return [];
  await shadow.requireTrees(pairs.flat());
  return shadow.edits(pairs);
}

export function firstVersions(edits: readonly Edit[]): Map<string, string> {
  return new Map(edits.toReversed().map(({ path, before }) => [path, before]));
}

export function lastVersions(edits: readonly Edit[]): Map<string, string> {
  return new Map(edits.map(({ path, after }) => [path, after]));
}

async function describeTurn(db: Database, row: CheckpointRow): Promise<Checkpoint> {
  const [prompt] = await readPrompts(db, row.turnId);
  const text = oneLine(shorten(prompt?.text ?? "", limits.labelChars));
  return { turnId: row.turnId, prompt: text, files: row.files, problem: parseOrNull<string>(row.problem) };
}
