import { oneLine, shorten } from "../../base/text.ts";
import { type Changes, type Checkpoint, noChanges } from "../../chat/changes.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { readChatRow } from "../../store/chats.ts";
import { type CheckpointRow, findCheckpoint, readCheckpointsOfBranch } from "../../store/checkpoints.ts";
import { readPrompts } from "../../store/prompts.ts";
import { type Database, parseOrNull } from "../../store/schema/tables.ts";
import { readTurnRow } from "../../store/turns.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { readDiff } from "../git/diff.ts";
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

export async function changesOfTurn(
  db: Database,
  checkpoints: { shadowOf(folder: string): ShadowRepository },
  turnId: string,
  path?: string,
): Promise<Changes> {
  if (!(await readTurnRow(db, turnId)).endedAt) {
    throw new Problem("conflict", "This turn has not ended.", "Wait for it, or look at the project's git status.");
  }
  const row = await findCheckpoint(db, turnId);
  if (row?.problem && row.files === 0) {
    throw new Problem("conflict", "This turn has no checkpoint.", JSON.parse(row.problem));
  }
  return row ? changesOf(db, checkpoints.shadowOf(row.folder), [row], path) : noChanges;
}

/** Returns what the branch's turns changed in the chat's folder, all together. */
export async function changesOfChat(
  db: Database,
  checkpoints: { shadowOf(folder: string): ShadowRepository },
  chatId: string,
  path?: string,
): Promise<Changes> {
  const { chat, folder } = await readChatContext(db, chatId);
  return changesOf(db, checkpoints.shadowOf(folder), await readCheckpointsOfBranch(db, chat.headId), path);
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
): Promise<AgentEdit[]> {
  const steps = rows
    .filter(({ folder }) => folder === shadow.folder)
    .flatMap((row) => stepsOf(row).map((step) => ({ ...step, turnId: row.turnId })));
  if (steps.length === 0) return [];
  const pairs = steps.map(({ before, after }) => [before, after] as const);
  await shadow.requireTrees(pairs.flat());
  const edits = await shadow.edits(pairs);
  const isSpelledOut = spelledOutFinder(db, shadow);
  const all: AgentEdit[] = [];
  for (const [at, { isSure, turnId }] of steps.entries()) {
    // A snapshot of format 8 may still name a credential.
    for (const edit of (edits[at] ?? []).filter(({ path }) => !shadow.isCredential(path)))
      all.push({ ...edit, isSure: isSure || (await isSpelledOut(turnId, edit)) });
  }
  return all;
}

export function stepsOf({ steps }: CheckpointRow): Step[] {
  return JSON.parse(steps);
}

/**
 * Compares each file as the turns left it with the same file with their edits undone. What others wrote in between is
 * in both.
 */
async function changesOf(
  db: Database,
  shadow: ShadowRepository,
  rows: readonly CheckpointRow[],
  only?: string,
): Promise<Changes> {
  const editsByFile = byFile(await editsOf(db, shadow, rows));
  if (editsByFile.size === 0) return noChanges;
  return shadow.exclusively(async () => {
    const totals: Edit[] = [];
    const uncertain = new Set<string>();
    for (const [path, edits] of editsByFile) {
      const after = edits.at(-1)?.after ?? noFile;
      const { result: before, hasConflict } = await applyEdits(shadow, after, reversed(edits));
      totals.push({ path, before, after });
      if (hasConflict || edits.some(({ isSure }) => !isSure)) uncertain.add(fromRaw(path));
    }
    const { files, omitted } = await readDiff(shadow.trees, await shadow.treesOf(totals), only);
    return { files: files.map((file) => (uncertain.has(file.path) ? { ...file, uncertain: true } : file)), omitted };
  });
}

async function describeTurn(db: Database, row: CheckpointRow): Promise<Checkpoint> {
  const [prompt] = await readPrompts(db, row.turnId);
  const text = oneLine(shorten(prompt?.text ?? "", limits.labelChars));
  return { turnId: row.turnId, prompt: text, files: row.files, problem: parseOrNull<string>(row.problem) };
}
