import { randomUUID } from "node:crypto";
import type { Approval, ApprovalAnswer } from "../chat/approval.ts";
import { narrower } from "../chat/permissions.ts";
import { Problem } from "../chat/problem.ts";
import { readChat, updateChat } from "../store/chats.ts";
import { announceTurn, changeTurn } from "../store/log.ts";
import { saveProject } from "../store/projects.ts";
import { canBeSteered, insertPrompt } from "../store/prompts.ts";
import type { Transaction } from "../store/transaction.ts";
import { insertTurn, readTurnRow } from "../store/turns.ts";
import type { ChatContext } from "./chat-context.ts";
import { readChatContext } from "./chat-context.ts";
import { applyTrustAnswer } from "./trust.ts";
import { findOrigin, readTurnContext } from "./turn-terms.ts";

/** Stores what an answer changes beyond its own request. */
export async function applyAnswer(
  transaction: Transaction,
  { turnId, request }: Approval,
  { decision, reason }: ApprovalAnswer,
): Promise<void> {
  if (request.kind === "trust") return applyTrustAnswer(transaction, request, decision !== "deny");
  if (decision !== "deny" && reason?.trim()) await storeNote(transaction, turnId, reason);
  if (request.kind === "plan" && decision !== "deny") return endPlanMode(transaction, turnId);
  if (request.kind !== "tool" || decision !== "always") return;
  // The rule is about the folder that the turn works in, which is not the chat's once that has moved.
  const project = await findOrigin(transaction.db, await readTurnRow(transaction.db, turnId));
  if (project)
    await saveProject(transaction, { ...project, allowRules: [...new Set([...project.allowRules, ...request.rules])] });
}

/** A note beside an approval steers the turn that asked. It gets a turn of its own where that takes no prompt. */
async function storeNote(transaction: Transaction, turnId: string, note: string): Promise<void> {
  const { db } = transaction;
  const asker = await readTurnRow(db, turnId);
  const { chatId, origin, model, beganIn, chatPermissions } = asker;
  // A host keeps the history itself, and would never learn of the note.
  if (origin === "host") return;
  const turn = (await canBeSteered(db, asker))
    ? asker
    : await insertTurn(db, { chatId, status: "queued", origin: "user", model, beganIn, chatPermissions });
  // A leading slash would be read as a command.
  const text = note.trim().replace(/^\//, "Note: /");
  await insertPrompt(db, turn, { id: randomUUID(), text, files: [] }, { idempotencyKey: null, requestDigest: null });
  await announceTurn(transaction, turn);
}

/** The chat goes back to its project's permissions, or to the turn's where those are narrower. */
async function endPlanMode(transaction: Transaction, turnId: string): Promise<void> {
  const { db, emit } = transaction;
  const { chatId, permissions: own } = await readTurnRow(db, turnId);
  const ofTurn = async (): Promise<ChatContext> => readTurnContext(db, await readTurnRow(db, turnId));
  if (own === "plan") await changeTurn(transaction, turnId, { permissions: "ask" });
  const { project, permissions: ofChat } = await readChatContext(db, chatId);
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
