import { type CheckpointRow, readUnlistedCheckpoints } from "../../store/checkpoints.ts";
import { type FileChange, saveFileChanges } from "../../store/history/file-changes.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { ProjectDeps } from "../deps.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { type AgentEdit, editsOf, stepsOf } from "./changes.ts";
import { byFile } from "./merge.ts";
import { noFile, type ShadowRepository } from "./shadow.ts";

/** Notes which files a turn changed, so that a search for a file needs no git. */
export async function listFilesOfTurn(db: Database, turnId: string, edits: readonly AgentEdit[]): Promise<void> {
  const turn = await db
    .selectFrom("turns")
    .select(["createdAt", "startedAt"])
    .where("id", "=", turnId)
    .executeTakeFirst();
  if (!turn) return;
  // A file was renamed if it appeared with the content that just one other had when it went.
  const gone = new Map<string, string | null>();
  for (const { path, before, after } of edits) if (after === noFile) gone.set(before, gone.has(before) ? null : path);
  const changes = [...byFile(edits)].map(([path, own]): FileChange => {
    const from = own[0]?.before === noFile && gone.get(own[0].after);
    return {
      turnId,
      entryId: null,
      createdAt: turn.startedAt ?? turn.createdAt,
      path: fromRaw(path).normalize("NFC"),
      renamedFrom: from && from !== path ? fromRaw(from).normalize("NFC") : null,
      isSure: Number(own.some(({ isSure }) => isSure)),
    };
  });
  await saveFileChanges(db, changes);
}

/** Lists the files of the checkpoints that an earlier release took. A stop loses no more than one turn's work. */
export async function listEarlierFiles(
  { store }: ProjectDeps,
  checkpoints: { shadowOf(folder: string): ShadowRepository },
  signal: AbortSignal,
): Promise<void> {
  for (const row of await readUnlistedCheckpoints(store.db)) {
    if (signal.aborted) return;
    const shadow = checkpoints.shadowOf(row.folder);
    if (!(await isHeld(shadow, row))) continue;
    const edits = await editsOf(store.db, shadow, [row]);
    await store.write(({ db }) => listFilesOfTurn(db, row.turnId, edits), { area: "checkpoints" });
  }
}

/** Another server may have taken it, into a repository on its own disk. */
async function isHeld(shadow: ShadowRepository, row: CheckpointRow): Promise<boolean> {
  const trees = stepsOf(row).flatMap(({ before, after }) => [before, after]);
  return (await shadow.held(trees)).length === trees.length;
}
