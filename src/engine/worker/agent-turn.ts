import { settingsDigestOf } from "../../providers/cache-miss.ts";
import { errorOfException } from "../../providers/turn-errors.ts";
import { readChatRow } from "../../store/chats.ts";
import type { Lease } from "../../store/leases.ts";
import { announceTurn } from "../../store/log.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { isTransient } from "../../store/trouble.ts";
import type { TurnRow } from "../../store/turns.ts";
import { insertTurn } from "../../store/turns.ts";
import { readTurnContext } from "../../workspace/turn-terms.ts";
import type { EngineDeps } from "../deps.ts";
import type { Agent } from "./agent.ts";
import type { TurnScope } from "./attempt.ts";
import { leaveAttempt, noFailures, recover } from "./recovery.ts";
import { attemptUntilKept } from "./turn.ts";
import type { Ending } from "./turn-end.ts";
import { endWith, stoppedEnding } from "./turn-end.ts";

/** Stores the turn that an agent has started by itself, as when a background task ended. */
export function storeAgentTurn({ store }: EngineDeps, lease: Lease, agent: Agent): Promise<TurnRow> {
  const { chatId } = lease;
  const save = async (transaction: Transaction): Promise<TurnRow> => {
    const { db } = transaction;
    const { model, account, instructionsDigest } = agent.bound;
    const { permissions, budgetUsd, errandId, beganIn, chatPermissions, startPermissions } = agent.terms;
    const turn = await insertTurn(db, {
      chatId,
      status: "running",
      origin: "agent",
      model,
      account,
      attempts: 1,
      startedAt: now(),
      permissions,
      budgetUsd,
      errandId,
      beganIn,
      chatPermissions,
      startPermissions,
      ...(agent.state.keepsBinding
        ? { kind: "delta", reason: "prefix_matched" }
        : { kind: "disabled", reason: "resume_mode_off" }),
      baseId: (await readChatRow(db, chatId)).headId,
      instructionsDigest,
      settingsDigest: settingsDigestOf(agent.bound),
    });
    await agent.recorder.saveBinding(db, { headId: null });
    await announceTurn(transaction, turn);
    return turn;
  };
  return store.write(save, { lease, retryTransient: true });
}

/** Follows that turn to its end. It has no prompt, so any further attempt goes on from the log. */
export function followAgentTurn(scope: TurnScope, agent: Agent): Promise<void> {
  return endWith(scope, follow(scope, agent));
}

async function follow(scope: TurnScope, agent: Agent): Promise<Ending | null> {
  const { deps, run, slot } = scope;
  const { store, hooks, catalog } = deps;
  const { folder } = agent.bound;
  const context = await store.readRetrying(run.lease, (db) => readTurnContext(db, run.turn));
  // The agent is at work already, so a hook that refuses the turn stops it. A database that is away refuses nothing.
  await hooks
    .beforeAttempt(context, run.forHooks(folder))
    .catch((error) => isTransient(error) || run.stopFor(errorOfException(error)));
  const { outcome, closeCause } = await agent.answer(run);
  if (outcome.status === "done") return { status: "done", reply: outcome.reply, closeCause };
  if (run.isPostponed) {
    await slot.close("session_shutdown");
    await leaveAttempt(run, null, "session_shutdown");
    return attemptUntilKept(scope, null);
  }
  if (outcome.status === "stopped") return stoppedEnding(run, closeCause);
  const target = { ...agent.target, context, model: catalog.describe(run.turn.model) };
  const failed = { target, attempt: null, failure: outcome.failure, closeCause: closeCause ?? "query_failed" };
  const failures = noFailures();
  return (await recover(scope, failed, failures)) ?? attemptUntilKept(scope, null, failures);
}
