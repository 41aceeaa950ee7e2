import { type Changes, type ChatFileChanges, noChanges } from "../../chat/changes.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { oneLine, shorten } from "../../chat/text.ts";
import { readSetting } from "../../engine/setting.ts";
import { type CheckpointRow, findCheckpoint, readCheckpointsOfBranch } from "../../store/checkpoints.ts";
import { readPrompts } from "../../store/prompts.ts";
import { type Database, parseOrNull } from "../../store/schema.ts";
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
  return readDiff(checkpoints.shadowOf(row.folder).trees, [row.before, row.after], path);
}

/** Each file that the branch's turns changed in the chat's folder, from before the first of them to after the last. */
export async function changesOfChat(
  db: Database,
  checkpoints: Checkpoints,
  chatId: string,
  path?: string,
): Promise<ChatFileChanges> {
  const { chat, folder } = await readSetting(db, chatId);
  const rows = (await readCheckpointsOfBranch(db, chat.headId)).filter(({ files, problem }) => files > 0 || problem);
  const turns = await Promise.all(rows.map((row) => describeTurn(db, row)));
  const shadow = checkpoints.shadowOf(folder);
  const edits = await editsOf(shadow, rows);
  if (edits.length === 0) return { ...noChanges, turns };
  return shadow.exclusively(async () => {
    const trees = [await shadow.compose(null, firstVersions(edits)), await shadow.compose(null, lastVersions(edits))];
    return { ...(await readDiff(shadow.trees, trees, path)), turns };
  });
}

/** What these turns did in the shadow's folder, in order. */
export async function editsOf(shadow: Shadow, rows: readonly CheckpointRow[]): Promise<Edit[]> {
  const pairs = rows.flatMap(({ folder, before, after, files }) =>
    folder === shadow.folder && before && after && files > 0 ? [[before, after] as const] : [],
  );
  return pairs.length === 0 ? [] : shadow.edits(pairs);
}

export function firstVersions(edits: readonly Edit[]): Map<string, string> {
  return new Map(edits.toReversed().map(({ path, before }) => [path, before]));
}

export function lastVersions(edits: readonly Edit[]): Map<string, string> {
  return new Map(edits.map(({ path, after }) => [path, after]));
}

async function describeTurn(db: Database, row: CheckpointRow): Promise<ChatFileChanges["turns"][number]> {
  const [prompt] = await readPrompts(db, row.turnId);
  const text = oneLine(shorten(prompt?.text ?? "", limits.labelChars));
  return { id: row.turnId, prompt: text, files: row.files, problem: parseOrNull<string>(row.problem) };
}
