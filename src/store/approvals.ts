import type { Approval } from "../chat/approval.ts";
import { notFound } from "../chat/problem.ts";
import { type Database, parseOrNull, type Tables } from "./schema/tables.ts";
import type { Transaction } from "./transaction.ts";

function fromRow(row: Tables["approvals"]): Approval {
  return { ...row, request: JSON.parse(row.request), answer: parseOrNull(row.answer) };
}

export async function insertApproval({ db, emit }: Transaction, approval: Approval): Promise<void> {
  await db
    .insertInto("approvals")
    .values({ ...approval, request: JSON.stringify(approval.request), answer: null })
    .execute();
  await emit(approval.chatId, { type: "approval", approval });
}

export async function readApproval(db: Database, id: string): Promise<Approval> {
  const row = await db.selectFrom("approvals").selectAll().where("id", "=", id).executeTakeFirst();
  if (!row) throw notFound("approval", id);
  return fromRow(row);
}

/** Reads the pending approvals of one chat or of all, oldest first. */
export async function readPendingApprovals(db: Database, chatId?: string): Promise<Approval[]> {
  const query = db.selectFrom("approvals").selectAll().where("status", "=", "pending").orderBy("createdAt");
  return (await (chatId ? query.where("chatId", "=", chatId) : query).execute()).map(fromRow);
}

/** Answers an approval, or with null withdraws it. Gives undefined if it was no longer pending. */
export async function settleApproval(
  { db, emit }: Transaction,
  id: string,
  answer: Approval["answer"],
): Promise<Approval | undefined> {
  const row = await db
    .updateTable("approvals")
    .set({ status: answer ? "answered" : "withdrawn", answer: answer && JSON.stringify(answer) })
    .where("id", "=", id)
    .where("status", "=", "pending")
    .returningAll()
    .executeTakeFirst();
  const approval = row && fromRow(row);
  if (approval) await emit(approval.chatId, { type: "approval", approval });
  return approval;
}

/** Withdraws what is pending, of one chat or of all, because no agent waits for it any more. */
export async function withdrawApprovals(transaction: Transaction, chatId?: string): Promise<void> {
  for (const { id } of await readPendingApprovals(transaction.db, chatId)) await settleApproval(transaction, id, null);
}
