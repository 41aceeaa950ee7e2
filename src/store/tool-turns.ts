import type { Database } from "./schema/tables.ts";

/** A turn that ran a tool which could change files. */
export interface ToolTurn {
  id: string;
  chatId: string;
  startedAt: string | null;
  endedAt: string | null;
}

/**
 * Reads the tool turns of all chats in one folder. Each such turn has a checkpoint's row, even where no snapshot could
 * be taken.
 */
export function readToolTurns(db: Database, folder: string): Promise<ToolTurn[]> {
  return db
    .selectFrom("checkpoints")
    .innerJoin("turns", "turns.id", "checkpoints.turnId")
    .select(["turns.id", "turns.chatId", "turns.startedAt", "turns.endedAt"])
    .where("checkpoints.folder", "=", folder)
    .execute();
}
