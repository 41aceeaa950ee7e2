import { randomUUID } from "node:crypto";
import deferred from "p-defer";
import type { Approval, ApprovalAnswer, ApprovalRequest } from "../chat/approval.ts";
import { Problem } from "../chat/problem.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import { insertApproval, readApproval, settleApproval } from "../store/approvals.ts";
import type { Lease } from "../store/leases.ts";
import { now } from "../store/schema/tables.ts";
import type { Store, WriteScope } from "../store/store.ts";
import { applyAnswer } from "../workspace/approval-answers.ts";

/** Holds an agent's requests until some client answers them. */
export class Approvals {
  private readonly open = new Set<{ turnId: string; signal: AbortSignal; over: Promise<void> }>();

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
    const over = deferred<void>();
    const open = { turnId, signal, over: over.promise };
    this.open.add(open);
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
      this.open.delete(open);
      over.resolve();
    }
  }

  /** Waits until the requests that a turn has given up are stored as withdrawn, which a full disk can delay. */
  async withdrawn(turnId: string): Promise<void> {
    await Promise.all([...this.open].map((each) => each.turnId === turnId && each.signal.aborted && each.over));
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
