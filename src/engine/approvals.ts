import { randomUUID } from "node:crypto";
import deferred from "p-defer";
import type { Approval, ApprovalAnswer, ApprovalRequest } from "../chat/approval.ts";
import { narrower } from "../chat/permissions.ts";
import { Problem } from "../chat/problem.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import { insertApproval, readApproval, settleApproval } from "../store/approvals.ts";
import { readChat, updateChat } from "../store/chats.ts";
import type { Lease } from "../store/leases.ts";
import { announceTurn, changeTurn } from "../store/log.ts";
import { saveProject } from "../store/projects.ts";
import { insertPrompt } from "../store/prompts.ts";
import { now } from "../store/schema/tables.ts";
import type { Store, WriteScope } from "../store/store.ts";
import type { Transaction } from "../store/transaction.ts";
import { insertTurn, readTurnRow } from "../store/turns.ts";
import type { ChatContext } from "../workspace/chat-context.ts";
import { readChatContext } from "../workspace/chat-context.ts";
import { applyTrustAnswer } from "../workspace/trust.ts";
import { findOrigin, readTurnContext } from "../workspace/turn-terms.ts";

/** Holds an agent's requests until some client answers them. */
export class Approvals {
  constructor(
    private readonly store: Store,
    private readonly coordinator: Coordinator,
  ) {}

  async request(lease: Lease, turnId: string, request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> {
    const { store } = this;
    const { chatId } = lease;
    const id = randomUUID();
    const { promise: settled, resolve: settle } = deferred<ApprovalAnswer | null>();
    const withdraw = (): void => settle(null);
    const unsubscribe = store.subscribe(chatId, (event) => {
      if (event.type === "approval" && event.approval.id === id && event.approval.status !== "pending") {
        settle(event.approval.answer);
      }
    });
    const unwatch = this.coordinator.watch(chatId, async () => {
      const stored = await readApproval(store.db, id);
      if (stored.status !== "pending") settle(stored.answer);
    });
    signal.addEventListener("abort", withdraw);
    try {
      const approval: Approval = { id, chatId, turnId, status: "pending", request, answer: null, createdAt: now() };
      await store.write((transaction) => insertApproval(transaction, approval), { lease, retryTransient: true });
      const answer = signal.aborted ? null : await settled;
      if (answer) return answer;
      await store.write((transaction) => settleApproval(transaction, id, null), { lease, retryTransient: true });
      return { decision: "deny", reason: "The turn ended before an answer came." };
    } finally {
      signal.removeEventListener("abort", withdraw);
      unsubscribe();
      unwatch();
    }
  }

  /** The first answer counts. */
  async answer(id: string, answer: ApprovalAnswer): Promise<Approval> {
    const { chatId, request } = await readApproval(this.store.db, id);
    const changesProject = request.kind === "trust" || answer.decision === "always";
    const scope: WriteScope = changesProject ? { installation: true } : { chatId };
    return this.store.write(async (transaction) => {
      const { status } = await readApproval(transaction.db, id);
      if (request.kind === "question" && answer.decision !== "deny" && !answer.answers) {
        throw new Problem(
          "invalid",
          "This is a question, and the answer holds no `answers`.",
          "Answer it, or deny it.",
        );
      }
      const approval = await settleApproval(transaction, id, answer);
      if (!approval) throw new Problem("conflict", `This request was already ${status}.`, "Nothing more is needed.");
      await applyAnswer(transaction, approval, answer);
      return approval;
    }, scope);
  }
}

/** Stores what an answer changes beyond its own request. */
async function applyAnswer(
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
  const { chatId, status, origin, model, beganIn, chatPermissions } = asker;
  // A host keeps the history itself, and would never hear of the note.
  if (origin === "host") return;
  const turn =
    status === "running" && origin !== "agent"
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
