import type { Family, Relative } from "../../chat/self-driving.ts";
import type { CancelledPrompt } from "../../chat/turn.ts";
import { findChild, readChildren } from "../../store/automation/children.ts";
import { readUnreportedTurns } from "../../store/automation/root-runs.ts";
import { readWakeUps } from "../../store/automation/wake-ups.ts";
import { readChat } from "../../store/chats.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readCost } from "../../store/spending.ts";
import type { AutomationDeps } from "../deps.ts";
import { noteReported } from "./reports.ts";
import type { WakeUps } from "./wake-ups.ts";

/** A child that was moved to another project is left out with its own children, since a token may not see that one. */
export async function readFamily(db: Database, chatId: string): Promise<Family> {
  const { projectId } = await readChat(db, chatId);
  const family: Family = { chats: [], wakeUps: [] };

  async function rootOf(id: string): Promise<string> {
    const parentId = (await findChild(db, id))?.parentId;
    return parentId && (await readChat(db, parentId)).projectId === projectId ? rootOf(parentId) : id;
  }

  async function add(id: string, place: Pick<Relative, "parentId" | "depth">): Promise<void> {
    const { title, status, permissions, ...chat } = await readChat(db, id);
    if (chat.projectId !== projectId) return;
    const cost = await readCost(db, { chatId: id });
    family.chats.push({ id, projectId, title, status, permissions, ...place, ...cost });
    family.wakeUps.push(...(await readWakeUps(db, id)));
    for (const child of await readChildren(db, id)) await add(child.chatId, { parentId: id, depth: place.depth + 1 });
  }

  await add(await rootOf(chatId), { parentId: null, depth: 0 });
  family.wakeUps.sort((a, b) => a.dueAt.localeCompare(b.dueAt));
  return family;
}

/** Keeps the results of a chat's present turns from being reported to its parent. */
export function suppressReports({ store }: AutomationDeps, chatId: string): Promise<void> {
  return store.write(
    async (transaction) => {
      for (const { id } of await readUnreportedTurns(transaction.db, chatId))
        await noteReported(transaction, chatId, id);
    },
    { chatId },
  );
}

/** Stops a chat and all below it, with their queues and wake-ups. None of them is woken with a report of the stop. */
export async function stopSubtree(deps: AutomationDeps, wakeUps: WakeUps, chatId: string): Promise<CancelledPrompt[]> {
  const { db } = deps.store;
  const { projectId } = await readChat(db, chatId);
  const cancelled: CancelledPrompt[] = [];
  const halt = async (id: string): Promise<void> => {
    cancelled.push(...(await deps.control.cancelQueue(id)));
    // A steering prompt that the turn leaves behind would start a new one unless it is held.
    await deps.engine.chats.hold(id);
    cancelled.push(...(await deps.control.cancelQueue(id)));
    await wakeUps.remove({ chatId: id });
  };
  const stop = async (id: string): Promise<void> => {
    // The parent is stopped first, so that it starts no more children.
    await halt(id);
    for (const child of await readChildren(db, id)) {
      if ((await readChat(db, child.chatId)).projectId !== projectId) continue;
      await suppressReports(deps, child.chatId);
      await stop(child.chatId);
    }
    // A child may have ended, and woken it, in the meantime.
    await halt(id);
  };
  await stop(chatId);
  return cancelled;
}
