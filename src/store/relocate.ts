import { pathInside } from "../base/paths.ts";
import type { Transaction } from "./transaction.ts";

const folderColumns = [
  ["projects", "path"],
  ["projects", "standIn"],
  ["chats", "worktree"],
  ["worktrees", "folder"],
  ["checkpoints", "folder"],
  ["restores", "folder"],
] as const;

/** Points whatever lay in one data folder at its place in another. Gives each folder's old path and its new one. */
export async function relocate({ db }: Transaction, from: string, to: string): Promise<Map<string, string>> {
  const moves = new Map<string, string>();
  for (const [table, column] of folderColumns) {
    const rows = await db.selectFrom(table).select(`${column} as folder`).distinct().execute();
    for (const { folder } of rows) {
      const inner = folder && pathInside(folder, from);
      if (!inner) continue;
      const moved = `${to}/${inner}`;
      moves.set(folder, moved);
      await db
        .updateTable(table)
        .set({ [column]: moved })
        .where(column, "=", folder)
        .execute();
    }
  }
  return moves;
}
