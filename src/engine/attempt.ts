import { randomUUID } from "node:crypto";
import deferred from "p-defer";
import { type Binding, type BoundSession, sessionOf } from "../chat/binding.ts";
import type { Model } from "../chat/model.ts";
import type { Reason } from "../chat/reasons.ts";
import type { Prompt } from "../chat/turn.ts";
import { type Plan, type PlanInput, plan as planFor } from "../continuity/planner.ts";
import type { Account, Runtime } from "../runtimes/runtime.ts";
import type { Untrusted } from "../runtimes/untrusted.ts";
import { deleteBindings, saveBinding } from "../store/bindings.ts";
import { updateChat } from "../store/chats.ts";
import { discardEntriesAfter } from "../store/entries.ts";
import { readPrompts } from "../store/prompts.ts";
import type { Database } from "../store/schema/tables.ts";
import { rememberSession } from "../store/sessions.ts";
import { settingsDigestOf } from "./cache-miss.ts";
import { readForecast } from "./forecast.ts";
import { completePrompt } from "./prompt-files.ts";
import type { Run } from "./run.ts";
import type { ChatContext } from "./setting.ts";
import type { Standby } from "./standby.ts";
import { startTurn } from "./turn-start.ts";
import { termsIn } from "./turn-terms.ts";

/** What an attempt runs on. */
export interface Venue {
  model: Model;
  runtime: Runtime;
  account: Account | null;
  context: ChatContext;
  /** Absent where the folder is trusted. */
  untrusted?: Untrusted;
}

/** One try at a turn: the session that it runs on, and all that is needed to undo it. */
export interface Attempt {
  venue: Venue;
  plan: Plan;
  prompt: Prompt;
  bound: BoundSession;
  input: PlanInput;
  /** The process that was started ahead for it. */
  standby: Standby | null;
  before: { binding: Binding | null; chatCause: string | null; headId: string | null };
}

/**
 * Plans an attempt and stores it, before any process starts, so that no session exists that a crash could hide. Null if
 * the turn was stopped or cancelled first.
 */
export async function beginAttempt(
  run: Run,
  venue: Venue,
  rejected: PlanInput["rejected"],
  waiting: Standby | null,
): Promise<Attempt | null> {
  const { slot, services } = run;
  if (slot.agent?.hasExited) await slot.closeAgent("query_failed");
  if (slot.agent && slot.agent.runtime !== venue.runtime) await slot.closeAgent("model_selected");
  const request = { venue, turn: run.turn, agent: slot.agent, standby: waiting, rejected };
  const { input, leadIn } = await readForecast(services, request);
  const standby = (await waiting?.keep()) ?? null;
  let plan = planFor(input);
  const terms = { ...termsIn(venue.context, run.turn), startPermissions: venue.context.permissions };
  // An agent that is about to be replaced may still be at work in the background, under its own turn's terms.
  if (slot.agent && plan.kind === "delta") slot.agent.terms = { ...run.turn, ...terms };
  if (plan.kind === "delta" && !(await unlessStopped(run.signal, slot.agent?.continueOn(venue.model)))) {
    if (run.signal.aborted) {
      // Nobody knows which model it is on now.
      if (plan.reason === "model_changed") await slot.closeAgent("resume_initialization_aborted");
      return null;
    }
    plan = { kind: "reattach", reason: plan.reason === "model_changed" ? plan.reason : "query_failed" };
  }
  if (plan.kind !== "delta") await slot.closeAgent(plan.reason);

  const typed = run.turn.startedAt ? [] : await readPrompts(services.store.db, run.turn.id);
  const completed = await Promise.all(
    typed.map((prompt) => completePrompt(services, venue.context, venue.model, prompt)),
  );

  const stored = await run.write(async (transaction) => {
    const { db } = transaction;
    const { wanted } = input;
    const columns = {
      ...plan,
      ...terms,
      account: wanted.account,
      settingsDigest: settingsDigestOf(wanted),
      attempts: run.turn.attempts + 1,
    };
    const started = await startTurn(
      transaction,
      run.turn,
      venue.context.project.instructions,
      columns,
      leadIn,
      completed,
    );
    const [prompt] = started?.prompts ?? [];
    if (!started || !prompt) return null;
    // As it is now: the agent that was just closed may have added its last records.
    const binding = started.bindings.get(venue.runtime.id) ?? null;
    const bound = standby?.bound ?? sessionFor(plan, { ...input, binding });
    await bind(db, venue, binding, bound);
    const before = { binding, chatCause: started.chat.cause, headId: started.chat.headId };
    return { started: started.turn, prompt, bound, before };
  });
  if (!stored) return null;
  const { started, ...attempt } = stored;
  run.turn = started;
  if (slot.agent) slot.agent.bound = attempt.bound;
  return { venue, plan, input, standby, ...attempt };
}

/** A switch of model asks the API, which may stall. */
async function unlessStopped<T>(signal: AbortSignal, work: Promise<T> | undefined): Promise<T | undefined> {
  const { promise: stopped, resolve } = deferred<undefined>();
  const stop = (): void => resolve(undefined);
  signal.addEventListener("abort", stop);
  return Promise.race([work, stopped]).finally(() => signal.removeEventListener("abort", stop));
}

/** The bound session where the plan goes on with it, or else a new one. */
export function sessionFor({ kind }: Plan, { binding, wanted }: PlanInput): BoundSession {
  const resumed = kind === "delta" || kind === "reattach" ? sessionOf(binding) : null;
  return { sessionId: randomUUID(), confirmed: false, transcriptHash: "", ...resumed, ...wanted, headId: null };
}

async function bind(
  db: Database,
  { runtime, context }: Venue,
  binding: Binding | null,
  bound: BoundSession,
): Promise<void> {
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

/** The attempt stands, so the session that it replaced will never be resumed. */
export async function keepAttempt({ venue, bound, before }: Attempt): Promise<void> {
  const replaced = sessionOf(before.binding);
  if (replaced && replaced.sessionId !== bound.sessionId) await venue.runtime.forget(replaced);
}

/** Puts the log, the binding and its causes back as they were, but for why the process is gone. */
export async function discardAttempt(run: Run, { venue, bound, before }: Attempt, closeCause: Reason): Promise<void> {
  const { id: turnId, chatId } = run.turn;
  const { binding, chatCause, headId } = before;
  await run.write(async ({ db }) => {
    if (headId !== null) await discardEntriesAfter(db, chatId, turnId, headId);
    await updateChat(db, chatId, { cause: chatCause });
    if (binding) await saveBinding(db, chatId, venue.runtime.id, { ...binding, closeCause });
    else await deleteBindings(db, chatId, venue.runtime.id);
  });
  run.progress.firstRequest = null;
  if (sessionOf(binding)?.sessionId !== bound.sessionId) await venue.runtime.forget(bound);
}
