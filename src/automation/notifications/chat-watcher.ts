import { hasEnded, type Turn } from "../../chat/turn.ts";
import { readApproval } from "../../store/approvals.ts";
import { findChild } from "../../store/automation/children.ts";
import { isCuratorChat } from "../../store/automation/curators.ts";
import { readPartInRootRun } from "../../store/automation/root-runs.ts";
import { findRunOfTurn } from "../../store/automation/trigger-runs.ts";
import { readChatRow } from "../../store/chats.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readTurnRow } from "../../store/turns.ts";
import type { AutomationContext } from "../deps.ts";
import { HeldNotices } from "./held-notices.ts";
import { type ChatNotice, noticeOfApproval, noticeOfEnd } from "./notice.ts";
import type { Viewers } from "./presence.ts";

/**
 * Turns what happens in chats into notifications. Each is sent by the server on which it happened. Gives the function
 * that sends a chat's other notices.
 */
export function watchChats(
  deps: AutomationContext,
  viewers: Viewers,
  interruptedTurns: Turn[],
): (notice: ChatNotice) => void {
  const { tasks, notify } = deps;
  const { db } = deps.store;
  const warnedTurns = new Set<string>();
  const held = new HeldNotices(viewers, send, (work) => tasks.do(work));

  async function send({
    kind,
    headline,
    text,
    chatId,
    turnId,
    approvalId,
    isSentElsewhere,
  }: ChatNotice): Promise<boolean> {
    const { title, projectId, trashedAt } = await readChatRow(db, chatId);
    if (trashedAt || (await isSentElsewhere?.())) return false;
    // Another server may have taken the answer.
    if (approvalId && (await readApproval(db, approvalId)).status !== "pending") return false;
    if (approvalId && (await isCuratorChat(db, chatId))) return false;
    const about = { path: `/chats/${chatId}`, projectId, chatId, turnId };
    await notify({ kind, title: `${headline}: ${title ?? "Untitled"}`, text, ...about });
    return true;
  }

  function notifyEnd(turn: Turn): void {
    const notice = noticeOfEnd(turn);
    const isSentElsewhere = (): Promise<boolean> => isPartOfLargerWork(db, turn.id);
    if (notice) held.notify({ ...notice, chatId: turn.chatId, turnId: turn.id, isSentElsewhere });
  }

  for (const turn of interruptedTurns.splice(0)) notifyEnd(turn);

  deps.store.subscribe(null, (event, chatId) => {
    if (event.type === "approval") {
      const { id: approvalId, turnId, status } = event.approval;
      if (status === "pending") held.notify({ ...noticeOfApproval(event.approval), chatId, turnId, approvalId });
      else held.forgetApproval(chatId, approvalId);
    }
    if (event.type !== "turn") return;
    const { turn } = event;
    if (turn.budgetWarning && deps.control.currentTurn(chatId) && !warnedTurns.has(turn.id)) {
      warnedTurns.add(turn.id);
      held.notify({ kind: "budget", headline: "Near a budget", text: turn.budgetWarning, chatId, turnId: turn.id });
    }
    if (!hasEnded(turn)) return;
    warnedTurns.delete(turn.id);
    notifyEnd(turn);
  });
  return (notice) => held.notify(notice);
}

/** A trigger's run notifies once, at its end. A child's result goes to its parent, whose own turn then notifies. */
async function isPartOfLargerWork(db: Database, turnId: string): Promise<boolean> {
  const turn = await readTurnRow(db, turnId);
  if (await findRunOfTurn(db, turn)) return true;
  const child = await findChild(db, turn.chatId);
  if (!child || !turn.errandId || turn.status !== "done") return false;
  return (await readPartInRootRun(db, child.parentId, turn.errandId)) !== undefined;
}
