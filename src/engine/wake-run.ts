import { readChatRow } from "../store/chats.ts";
import { now } from "../store/schema/tables.ts";
import type { Transaction } from "../store/store.ts";
import { insertTurn, type TurnRow } from "../store/turns.ts";
import { blocksAccount } from "./account-choice.ts";
import type { Agent } from "./agent.ts";
import { settingsDigestOf } from "./cache-miss.ts";
import { watch } from "./drive.ts";
import { announceTurn } from "./log.ts";
import type { Run } from "./run.ts";
import { type Ending, stoppedEnding } from "./turn-end.ts";
import { errorOfFailure, lossOfAgent } from "./turn-errors.ts";

/** Stores the turn that an agent has started by itself, as when a background task ended. */
export async function startWakeTurn(transaction: Transaction, chatId: string, agent: Agent): Promise<TurnRow> {
  const { db } = transaction;
  const { model, account, instructionsDigest } = agent.bound;
  const plan = agent.isThrowaway
    ? ({ kind: "disabled", reason: "resume_mode_off" } as const)
    : ({ kind: "delta", reason: "prefix_matched" } as const);
  const start = {
    startedAt: now(),
    baseId: (await readChatRow(db, chatId)).headId,
    instructionsDigest,
    settingsDigest: settingsDigestOf(agent.bound),
    attempts: 1,
  };
  const { permissions, budgetUsd, errandId, beganIn, chatPermissions, startPermissions } = agent.terms;
  const terms = { permissions, budgetUsd, errandId, beganIn, chatPermissions, startPermissions };
  const columns = { model, account, ...terms, ...plan, ...start };
  const turn = await insertTurn(db, { chatId, status: "running", origin: "agent", ...columns });
  await agent.saveBinding(db, { headId: null });
  await announceTurn(transaction, turn);
  return turn;
}

/** There is no prompt to send again, so such a turn has one attempt. */
export async function followWakeTurn(run: Run, agent: Agent): Promise<Ending> {
  const { outcome, closeCause } = await watch(run, agent, {
    unprompted: true,
    summarise: async () => false,
    send: async () => {},
  });
  if (outcome.status === "done") return { status: "done", reply: outcome.reply, closeCause };
  if (outcome.status === "stopped") return stoppedEnding(run, closeCause);
  const { accounts } = run.services;
  const { account } = agent.bound;
  if (account && blocksAccount(outcome.failure)) await accounts.block(accounts.find(account), outcome.failure);
  const error = errorOfFailure(outcome.failure, agent.runtime.id, account);
  if (outcome.failure.kind === "process") return { status: "interrupted", error: lossOfAgent(error), closeCause };
  return { status: "failed", error, closeCause };
}
