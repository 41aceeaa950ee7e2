import { hasEnded } from "../../chat/turn.ts";
import { isCuratorChat } from "../../store/automation/curators.ts";
import { readChatRow } from "../../store/chats.ts";
import type { Workshop } from "../workshop.ts";
import { type News, newsOfApproval, newsOfEnd } from "./news.ts";
import type { Viewers } from "./presence.ts";

/** Turns what happens in chats into notifications. Each is told by the server on which it happened. */
export function keepLookout(workshop: Workshop, viewers: Viewers): void {
  const { core, chores, notify } = workshop;
  const { db } = core.store;
  const warnedTurns = new Set<string>();

  function tell(news: News | null, chatId: string, turnId: string): void {
    if (!news || viewers.areLookingAt(chatId)) return;
    chores.do(async () => {
      const { title, projectId, trashedAt } = await readChatRow(db, chatId);
      if (trashedAt || (news.kind === "approval" && (await isCuratorChat(db, chatId)))) return;
      const { kind, headline, text } = news;
      const about = { path: `/chats/${chatId}`, projectId, chatId, turnId };
      await notify({ kind, title: `${headline}: ${title ?? "Untitled"}`, text, ...about });
    });
  }

  for (const turn of core.cutTurns.splice(0)) tell(newsOfEnd(turn), turn.chatId, turn.id);

  core.store.subscribe(null, (event, chatId) => {
    if (event.type === "approval" && event.approval.status === "pending") {
      tell(newsOfApproval(event.approval), chatId, event.approval.turnId);
    }
    if (event.type !== "turn") return;
    const { turn } = event;
    if (turn.budgetWarning && core.workers.find(chatId)?.run && !warnedTurns.has(turn.id)) {
      warnedTurns.add(turn.id);
      tell({ kind: "budget", headline: "Near a budget", text: turn.budgetWarning }, chatId, turn.id);
    }
    if (!hasEnded(turn)) return;
    warnedTurns.delete(turn.id);
    tell(newsOfEnd(turn), chatId, turn.id);
  });
}
