import { Problem } from "../chat/problem.ts";
import type { Database } from "./schema.ts";

/** The right to write one chat's log and bindings. */
export interface Lease {
  chatId: string;
  epoch: number;
}

/** Takes the chat from whoever held it. The new epoch makes the old holder's writes fail. */
export function takeLease(db: Database, chatId: string, owner: string): Promise<Lease> {
  return db
    .insertInto("leases")
    .values({ chatId, owner, epoch: 1 })
    .onConflict((conflict) =>
      conflict.column("chatId").doUpdateSet((row) => ({ owner, epoch: row("leases.epoch", "+", 1) })),
    )
    .returning(["chatId", "epoch"])
    .executeTakeFirstOrThrow();
}

/** An update rather than a read, so that the row stays locked until the write that it guards has committed. */
export async function checkLease(db: Database, { chatId, epoch }: Lease): Promise<void> {
  const { numUpdatedRows } = await db
    .updateTable("leases")
    .set({ epoch })
    .where("chatId", "=", chatId)
    .where("epoch", "=", epoch)
    .executeTakeFirstOrThrow();
  if (numUpdatedRows === 0n) throw new Problem("conflict", "Another writer has taken this chat over.", "Try again.");
}
