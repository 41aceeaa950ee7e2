import { blocksAccount } from "../../providers/account-choice.ts";
import { settingsDigestOf } from "../../providers/cache-miss.ts";
import { errorOfException, errorOfFailure, lossOfAgent } from "../../providers/turn-errors.ts";
import { readChatRow } from "../../store/chats.ts";
import type { Lease } from "../../store/leases.ts";
import { announceTurn } from "../../store/log.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { TurnRow } from "../../store/turns.ts";
import { insertTurn } from "../../store/turns.ts";
import { readTurnContext } from "../../workspace/turn-terms.ts";
import type { EngineDeps } from "../deps.ts";
import type { Agent } from "./agent.ts";
import type { TurnScope } from "./attempt.ts";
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
      ...{ chatId, status: "running", origin: "agent", model, account, attempts: 1, startedAt: now() },
      ...{ permissions, budgetUsd, errandId, beganIn, chatPermissions, startPermissions },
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

/** Follows that turn to its end. There is no prompt to send again, so it has one attempt. */
export function followAgentTurn(scope: TurnScope, agent: Agent): Promise<void> {
  return endWith(scope, follow(scope, agent));
}

async function follow({ deps, run }: TurnScope, agent: Agent): Promise<Ending> {
  const { store, hooks, accounts } = deps;
  const { folder, account } = agent.bound;
  const context = await store.readRetrying(run.lease, (db) => readTurnContext(db, run.turn));
  // The agent is at work already, so a hook that refuses the turn stops it.
  await hooks.beforeAttempt(context, run.forHooks(folder)).catch((error) => run.stopFor(errorOfException(error)));
  const { outcome, closeCause } = await agent.answer(run);
  if (outcome.status === "done") return { status: "done", reply: outcome.reply, closeCause };
  if (outcome.status === "stopped") return stoppedEnding(run, closeCause);
  if (agent.target.account && blocksAccount(outcome.failure))
    await accounts.block(agent.target.account, outcome.failure);
  const error = errorOfFailure(outcome.failure, agent.runtime.id, account);
  if (outcome.failure.kind === "process") return { status: "interrupted", error: lossOfAgent(error), closeCause };
  return { status: "failed", error, closeCause };
}
