import { Problem } from "../../chat/problem.ts";
import type { Permissions } from "../../chat/project.ts";
import type { Starter } from "../../chat/starter.ts";
import { findChild } from "../../store/automation/children.ts";
import { markReported, readPartInRootRun, readUnreportedTurns } from "../../store/automation/root-runs.ts";
import { announceChat, readChatRow } from "../../store/chats.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { readTurnRow, type TurnRow, turnOf } from "../../store/turns.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { readStartContext } from "../../workspace/turn-terms.ts";
import type { AutomationDeps } from "../deps.ts";
import { resultKey, resultPrompt } from "./prompts.ts";

/** Wakes parents with the results of one child, or of all, that they have yet to receive. */
export async function reportResults(deps: AutomationDeps, childId?: string): Promise<void> {
  for (const { id, chatId, endedAt } of await readUnreportedTurns(deps.store.db, childId)) {
    if (!endedAt) continue;
    // The report is sent first and marked after. If a crash comes between, the key makes the second send a repeat.
    await report(deps, id);
    await deps.store.write((transaction) => noteReported(transaction, chatId, id), { chatId });
  }
}

/** The chat is announced because a trigger's run may have been waiting for only this. */
export async function noteReported(transaction: Transaction, chatId: string, turnId: string): Promise<void> {
  await markReported(transaction.db, turnId);
  await announceChat(transaction, chatId);
}

async function report(deps: AutomationDeps, turnId: string): Promise<void> {
  const { db } = deps.store;
  const row = await readTurnRow(db, turnId);
  const child = await findChild(db, row.chatId);
  // Where a person set the child going, its parent is waiting for nothing.
  if (!child || !row.errandId || !(await readPartInRootRun(db, child.parentId, row.errandId))) return;
  const { title, projectId } = await readChatRow(db, row.chatId);
  // Whoever can read the parent may have no right to another project's words.
  if (projectId !== (await readChatRow(db, child.parentId)).projectId) return;
  await goOnWithRootRun(deps, child.parentId, row.errandId, {
    text: resultPrompt(await turnOf(db, row)),
    key: resultKey(turnId),
    startedBy: { kind: "child", id: row.chatId, label: title ?? "Untitled" },
  });
}

/** Sends a turn under the permissions that the chat last had in the root run, so that waking up never widens them. */
export async function goOnWithRootRun(
  deps: AutomationDeps,
  chatId: string,
  rootRunId: string,
  { text, key, startedBy }: { text: string; key: string; startedBy: Starter },
): Promise<void> {
  const { db } = deps.store;
  const part = await readPartInRootRun(db, chatId, rootRunId);
  try {
    const permissions = part && (await permissionsAfter(db, part));
    const model = deps.catalog.ifKnown(part?.model);
    await deps.engine.send(chatId, { text, model }, key, {
      startedBy,
      permissions,
      errandId: rootRunId,
      untrusted: true,
    });
  } catch (error) {
    // A shutdown leaves it for the next start. Any other refusal, such as of a chat in the trash, would never end.
    if (!(error instanceof Problem) || error.kind === "unavailable") throw error;
    deps.log.info({ chatId, cause: error.detail }, "a chat could not be woken");
  }
}

/** Returns null where the chat's own are right. */
async function permissionsAfter(db: Database, part: TurnRow): Promise<Permissions | null> {
  const { permissions } = await readStartContext(db, part);
  const follows = part.permissions === null && permissions === (await readChatContext(db, part.chatId)).permissions;
  return follows ? null : permissions;
}
