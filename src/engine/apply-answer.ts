import type { Approval, ApprovalAnswer } from "../chat/approval.ts";
import { narrower } from "../chat/permissions.ts";
import { Problem } from "../chat/problem.ts";
import { readChat, updateChat } from "../store/chats.ts";
import { saveProject } from "../store/projects.ts";
import type { Transaction } from "../store/store.ts";
import { readTurnRow } from "../store/turns.ts";
import { changeTurn } from "./log.ts";
import { readSetting, type Setting } from "./setting.ts";
import { applyTrustAnswer } from "./trust.ts";
import { findOrigin, readTurnSetting } from "./turn-terms.ts";

/** Stores what an answer changes beyond its own request. */
export async function applyAnswer(
  transaction: Transaction,
  { turnId, request }: Approval,
  { decision }: ApprovalAnswer,
): Promise<void> {
  if (request.kind === "trust") return applyTrustAnswer(transaction, request, decision !== "deny");
  if (request.kind === "plan" && decision !== "deny") return endPlanMode(transaction, turnId);
  if (request.kind !== "tool" || decision !== "always") return;
  // The rule is about the folder that the turn works in, which is not the chat's once that has moved.
  const project = await findOrigin(transaction.db, await readTurnRow(transaction.db, turnId));
  if (project)
    await saveProject(transaction, { ...project, allowRules: [...new Set([...project.allowRules, ...request.rules])] });
}

/** The chat goes back to its project's permissions, or to the turn's where those are narrower. */
async function endPlanMode(transaction: Transaction, turnId: string): Promise<void> {
  const { db, emit } = transaction;
  const { chatId, permissions: own } = await readTurnRow(db, turnId);
  const ofTurn = async (): Promise<Setting> => readTurnSetting(db, await readTurnRow(db, turnId));
  if (own === "plan") await changeTurn(transaction, turnId, { permissions: "ask" });
  const { project, permissions: ofChat } = await readSetting(db, chatId);
  if (ofChat !== "plan" && (await ofTurn()).permissions !== "plan") return;

  await updateChat(db, chatId, { permissions: null });
  const permissions = narrower((await ofTurn()).permissions, project.permissions);
  if (permissions === "plan") await updateChat(db, chatId, { permissions: "ask" });
  else if (permissions !== project.permissions) await updateChat(db, chatId, { permissions });
  if ((await ofTurn()).permissions === "plan") {
    const remedy = "Deny the plan, or first give that chat wider permissions.";
    throw new Problem("forbidden", "This turn can only read, because a chat above it is in plan mode.", remedy);
  }
  await emit(chatId, { type: "chat", chat: await readChat(db, chatId) });
}
