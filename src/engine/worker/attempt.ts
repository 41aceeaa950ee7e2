import deferred from "p-defer";
import type { Binding, BoundSession } from "../../chat/binding.ts";
import { sessionOf } from "../../chat/binding.ts";
import type { Model } from "../../chat/model.ts";
import { splitModelId } from "../../chat/model.ts";
import type { Reason } from "../../chat/reasons.ts";
import type { Prompt } from "../../chat/turn.ts";
import type { Plan, PlanInput } from "../../continuity/planner.ts";
import { plan as planFor } from "../../continuity/planner.ts";
import { writeSummary } from "../../continuity/summary.ts";
import { completePrompt } from "../../prompts/files.ts";
import { startTurn } from "../../prompts/start-turn.ts";
import { settingsDigestOf } from "../../providers/cache-miss.ts";
import { FailureError, failureOf } from "../../runtimes/failure.ts";
import { deleteBindings, saveBinding, updateBinding } from "../../store/bindings.ts";
import { branchOfChat } from "../../store/branch-reader.ts";
import { updateChat } from "../../store/chats.ts";
import { discardEntriesAfter, readEntry } from "../../store/entries.ts";
import { addToLog } from "../../store/log.ts";
import { readPrompts } from "../../store/prompts.ts";
import type { Database } from "../../store/schema/tables.ts";
import { rememberSession } from "../../store/sessions.ts";
import type { Terms } from "../../workspace/turn-terms.ts";
import { termsIn } from "../../workspace/turn-terms.ts";
import type { EngineDeps } from "../deps.ts";
import type { Agent } from "./agent.ts";
import type { AttemptResult } from "./attempt-timer.ts";
import { resultOf } from "./attempt-timer.ts";
import type { AttemptTarget } from "./plan.ts";
import { connectionOf, sessionFor, sourceOf, startOf } from "./plan.ts";
import type { PrewarmedSession } from "./prewarm.ts";
import { readForecast } from "./prewarm.ts";
import type { Run } from "./run.ts";
import type { AgentSlot } from "./slot.ts";

/** What a worker provides to the turn that it runs. */
export interface TurnScope {
  deps: EngineDeps;
  run: Run;
  slot: AgentSlot;
}

/** One try at a turn: the session that it runs on, and all that is needed to undo it. */
export interface Attempt {
  target: AttemptTarget;
  plan: Plan;
  input: PlanInput;
  /** This is null where the attempt goes on from the log. */
  prompt: Prompt | null;
  bound: BoundSession;
  prewarmed: PrewarmedSession | null;
  before: { binding: Binding | null; chatCause: string | null; headId: string | null };
}

/**
 * Plans an attempt and stores it, before any process starts, so that no session exists that a crash could hide. Gives
 * null if the turn was stopped or cancelled first.
 */
export async function beginAttempt(
  scope: TurnScope,
  target: AttemptTarget,
  rejected: PlanInput["rejected"],
  waiting: PrewarmedSession | null,
): Promise<Attempt | null> {
  const { deps, run, slot } = scope;
  const { model, runtime, context } = target;
  if (slot.agent?.state.hasExited) await slot.close("query_failed");
  if (slot.agent && slot.agent.runtime.id !== runtime.id) await slot.close("model_selected");
  const live = slot.agent?.target;
  if (live && live.account?.name === target.account?.name && connectionOf(live) !== connectionOf(target))
    await slot.close("options_changed");
  const prompts = await readPrompts(deps.store.db, run.turn.id);
  const goesOn = run.progress.goesOn || prompts.length === 0 || run.turn.origin === "agent";
  // Only a session that was started for it can go on with no prompt.
  if (goesOn) await Promise.all([waiting?.close(), slot.close("query_failed")]);
  const forecast = await readForecast(deps, { target, turn: run.turn, agent: slot.agent, rejected }, waiting);
  const { leadIn } = forecast;
  const input = goesOn ? { ...forecast.input, hasHistory: true } : forecast.input;
  const prewarmed = (await waiting?.reserve()) ?? null;
  const terms = { ...termsIn(context, run.turn), startPermissions: context.permissions };
  const plan = await readyAgent(scope, planFor(input), model, { ...run.turn, ...terms }, prompts[0]);
  if (!plan) return null;

  const typed = run.turn.startedAt ? [] : prompts;
  const completed = await Promise.all(typed.map((prompt) => completePrompt(deps, context, model, prompt)));
  const { account } = input.wanted;
  const settingsDigest = settingsDigestOf(input.wanted);
  const columns = { ...plan, ...terms, account, settingsDigest, attempts: run.turn.attempts + 1 };
  const stored = await run.write(async (transaction) => {
    const started = await startTurn(transaction, run.turn, context.project.instructions, columns, leadIn, completed);
    if (!started) return null;
    const prompt = goesOn ? null : (started.prompts[0] ?? null);
    // The binding is read anew, since the agent that was just closed may have added its last records.
    const binding = started.bindings.get(runtime.id) ?? null;
    const bound = prewarmed?.bound ?? sessionFor(plan, { ...input, binding });
    await bind(transaction.db, target, binding, bound);
    const before = { binding, chatCause: started.chat.cause, headId: started.chat.headId };
    return { row: started.turn, prompt, bound, before };
  });
  if (!stored) return null;
  const { row, ...attempt } = stored;
  if (run.progress.goesOn && row.account !== run.turn.account) run.progress.expectMiss("other_account");
  else if (run.progress.goesOn && run.turn.waitingUntil) run.progress.expectMiss("expired");
  run.update(row);
  slot.agent?.recorder.rebind(attempt.bound);
  return { target, plan, input, prewarmed, ...attempt };
}

/** Gives the attempt's prompt to the live agent, or to a new one, and waits for the end. */
export async function runAttempt(scope: TurnScope, attempt: Attempt): Promise<AttemptResult> {
  const { deps, run, slot } = scope;
  const { prompt, target } = attempt;
  run.progress.noteSent(prompt);
  try {
    const agent = slot.agent ?? (await openAgent(scope, attempt));
    return await agent.answer(run, { prompt, summarise: (...request) => summarise(scope, target, ...request) });
  } catch (err) {
    if (!(err instanceof FailureError)) deps.log.error({ err, turnId: run.turn.id }, "the agent could not be started");
    return resultOf({ status: "failed", failure: failureOf(err) });
  }
}

/** The attempt stands, so the session that it replaced will never be resumed. */
export async function keepAttempt({ target, bound, before }: Attempt): Promise<void> {
  const replaced = sessionOf(before.binding);
  if (replaced && replaced.sessionId !== bound.sessionId) await target.runtime.forget(replaced);
}

/** Puts the log, the binding and its causes back as they were, but for why the process is gone. */
export async function undoAttempt(run: Run, { target, bound, before }: Attempt, closeCause: Reason): Promise<void> {
  const { id: turnId, chatId } = run.turn;
  const { binding, chatCause, headId } = before;
  await run.write(async ({ db }) => {
    if (headId !== null) await discardEntriesAfter(db, chatId, turnId, headId);
    await updateChat(db, chatId, { cause: chatCause });
    if (binding) await saveBinding(db, chatId, target.runtime.id, { ...binding, closeCause });
    else await deleteBindings(db, chatId, target.runtime.id);
  });
  run.progress.forgetAttempt();
  if (sessionOf(binding)?.sessionId !== bound.sessionId) await target.runtime.forget(bound);
}

/** Adds a summary to the log, on the turn's own model and meter. Gives false when nothing is left to summarise. */
export async function summarise(
  { deps, run, slot }: TurnScope,
  { model, runtime, account }: AttemptTarget,
  extent: "oldest" | "all",
  signal: AbortSignal,
): Promise<boolean> {
  const { id: turnId, chatId } = run.turn;
  const message = await writeSummary({
    branch: await branchOfChat(deps.store.db, chatId),
    turnId,
    extent,
    // A server that loads models may have told of another window since the turn began.
    model: deps.catalog.describe(model.id),
    // One transcript serves every model of a runtime that has a process, and so does a summary in it.
    isTarget: (other) =>
      runtime.capabilities.process ? splitModelId(other).provider === runtime.id : other === model.id,
    async complete(text) {
      const answer = await run.backoff.retrying(() => runtime.complete({ model, account, text, signal }));
      run.progress.addUsage({ model: model.id, tokens: answer.tokens, costUsd: answer.costUsd, main: false });
      return answer.text;
    },
  });
  if (!message) return false;
  await run.write(async (transaction) => {
    await addToLog(transaction, run.turn, [{ message }]);
    if (!slot.agent) await updateBinding(transaction.db, chatId, runtime.id, { branchCause: "tainted_compaction" });
  });
  run.progress.noteSummary(slot.agent !== null);
  return true;
}

/** Readies the live agent where the plan goes on with it, and else closes it. Gives null if the turn was stopped. */
async function readyAgent(
  { run, slot }: TurnScope,
  planned: Plan,
  model: Model,
  terms: Terms,
  prompt: Prompt | undefined,
): Promise<Plan | null> {
  let plan = planned;
  if (plan.kind === "delta" && (await slot.agent?.needsRestart(prompt, model)))
    plan = { kind: "reattach", reason: plan.reason === "model_changed" ? plan.reason : "cache_mark_moved" };
  if (plan.kind === "delta") {
    if (run.signal.aborted) return null;
    // An agent that is about to be replaced keeps its own turn's terms, since it may still work in the background.
    slot.agent?.adoptTerms(terms);
    if (await unlessStopped(run.signal, slot.agent?.continueOn(model))) return plan;
    const isSwitch = plan.reason === "model_changed";
    // After a switch that was cut short, nobody knows which model the agent is on.
    if (run.signal.aborted) return isSwitch ? slot.close("resume_initialization_aborted").then(() => null) : null;
    plan = { kind: "reattach", reason: isSwitch ? plan.reason : "query_failed" };
  }
  // With no agent to replace, the reason is an old one, and no cause to end the commands of another provider's.
  await slot.close(plan.reason, slot.agent ? undefined : "keep");
  return plan;
}

/** A switch of model calls the API, which may stall. */
async function unlessStopped<T>(signal: AbortSignal, work: Promise<T> | undefined): Promise<T | undefined> {
  const { promise: stopped, resolve } = deferred<undefined>();
  const stop = (): void => resolve(undefined);
  signal.addEventListener("abort", stop);
  return Promise.race([work, stopped]).finally(() => signal.removeEventListener("abort", stop));
}

async function bind(db: Database, target: AttemptTarget, binding: Binding | null, bound: BoundSession): Promise<void> {
  const { runtime, context } = target;
  const chatId = context.chat.id;
  if (!bound.confirmed) await rememberSession(db, chatId, runtime.id, bound);
  if (context.continuity) {
    const earlier = binding ?? { account: null, branchCause: null, awayCause: null, closeCause: null };
    await saveBinding(db, chatId, runtime.id, { ...earlier, session: bound });
  } else {
    await deleteBindings(db, chatId);
    await updateChat(db, chatId, { cause: "resume_mode_off" });
  }
}

async function openAgent({ deps, run, slot }: TurnScope, attempt: Attempt): Promise<Agent> {
  const { target, plan, input, bound, prompt, prewarmed, before } = attempt;
  const agent = slot.newAgent(run, target, bound);
  const written = await agent.open(async (engine) => {
    if (prewarmed) return prewarmed.handOver(engine);
    const lastId = prompt && before.headId === prompt.id ? (await readEntry(deps.store.db, prompt.id)).parentId : null;
    const from = sourceOf(plan, input, lastId);
    const first = prompt ? { promptId: prompt.id } : { promptId: "", goesOn: true };
    return target.runtime.open({ ...(await startOf(deps, target)), bound, from, ...first, engine });
  });
  run.progress.noteSent(prompt, written);
  return agent;
}
