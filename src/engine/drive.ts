import { sessionOf } from "../chat/binding.ts";
import { deferred } from "../chat/deferred.ts";
import { limits } from "../chat/limits.ts";
import type { Reason } from "../chat/reasons.ts";
import { FailureError, failureOf } from "../runtimes/failure.ts";
import type { Outcome, SessionStart } from "../runtimes/runtime.ts";
import { readEntry } from "../store/entries.ts";
import { Agent, type Listener } from "./agent.ts";
import type { Attempt } from "./attempt.ts";
import { toolsetOf } from "./hooks.ts";
import type { Run } from "./run.ts";
import { sandboxOf } from "./setting.ts";
import { summarise } from "./summarise.ts";

/** How an attempt ended, and why its process cannot go on, if it cannot. */
export interface Result {
  outcome: Outcome;
  closeCause: Reason | null;
}

/** Gives the attempt's prompt to the live agent, or to a new one, and waits for the end. */
export async function driveAttempt(run: Run, attempt: Attempt): Promise<Result> {
  const { prompt, venue } = attempt;
  run.progress.sent = { deltaMessages: 1, payloadBytes: Buffer.byteLength(prompt.text) };
  try {
    const agent = run.slot.agent ?? (await openAgent(run, attempt));
    return await watch(run, agent, {
      unprompted: false,
      summarise: (extent, signal) => summarise(run, venue, extent, signal),
      async send() {
        await agent.live.send(prompt);
        for (const later of run.steering) agent.steer(later);
      },
    });
  } catch (error) {
    if (!(error instanceof FailureError))
      run.services.log.error({ err: error, turnId: run.turn.id }, "the agent could not be started");
    return resultOf({ status: "failed", failure: failureOf(error) });
  }
}

async function openAgent(run: Run, attempt: Attempt): Promise<Agent> {
  const { services, slot, lease, turn, progress } = run;
  const { venue, bound, prompt } = attempt;
  const { model, runtime, account, setting } = venue;
  const { chat, project, permissions, continuity } = setting;
  const agent = new Agent(services, lease, runtime, bound, turn.id, !continuity, slot.onChange);
  agent.terms = turn;
  agent.isConfined = project.sandbox;
  slot.agent = agent;
  const written = await agent.open({
    bound,
    from: await sourceOf(run, attempt),
    promptId: prompt.id,
    account,
    thinking: chat.thinking,
    instructions: project.instructions,
    mcpServers: project.mcpServers,
    sandbox: sandboxOf(services, setting),
    tools: (await toolsetOf(services.hooks, setting))?.tools,
    settings: { model, permissions, allowRules: project.allowRules },
  });
  progress.sent.deltaMessages += written.messages;
  progress.sent.payloadBytes += written.bytes;
  return agent;
}

/** Where the prompt is all that is new, and the same model has seen the rest, the log need not be read. */
async function sourceOf({ services }: Run, { plan, prompt, bound, before }: Attempt): Promise<SessionStart["from"]> {
  if (plan.kind === "flatten") return "prose";
  const held = sessionOf(before.binding);
  if (plan.kind !== "reattach" || !held?.headId || held.model !== bound.model || before.headId !== prompt.id)
    return "log";
  return (await readEntry(services.store.db, prompt.id)).parentId === held.headId ? "held" : "log";
}

type Watch = Pick<Listener, "unprompted" | "summarise"> & { send(): Promise<void> };

/** Listens to an agent until its turn ends, the model stays silent for too long, or a stop is ignored. */
export async function watch(run: Run, agent: Agent, { unprompted, summarise, send }: Watch): Promise<Result> {
  if (agent.exit) return resultOf(agent.exit);
  const { signal, progress } = run;
  const { firstEventMs } = run.services;
  const { promise: finished, resolve: finish } = deferred<Result>();
  const detail = `no answer came within ${firstEventMs / 1000} seconds`;
  const timeOut = async (): Promise<void> => {
    const timer = silence;
    // An answer may be waiting behind a write that waits for room.
    await agent.caughtUp();
    if (silence !== timer) return;
    finish({ outcome: { status: "failed", failure: { kind: "timeout", detail } }, closeCause: "timeout_retry" });
  };
  let silence: NodeJS.Timeout | undefined = setTimeout(timeOut, firstEventMs);
  const requesting = (): void => {
    silence ??= setTimeout(timeOut, firstEventMs).unref();
  };
  const responding = (): void => {
    clearTimeout(silence);
    silence = undefined;
  };
  let grace: NodeJS.Timeout | undefined;
  const interrupt = (): void => {
    responding();
    if (agent.isConfirmed) {
      agent.live.interrupt();
      const giveUp = (): Promise<void> => agent.caughtUp().then(() => finish(cutShort("abort_timeout")));
      grace = setTimeout(giveUp, limits.stopGraceMs);
    } else finish(cutShort("resume_initialization_aborted"));
  };

  run.workIn(agent.bound.folder);
  agent.listen({
    turnId: run.turn.id,
    unprompted,
    progress,
    summarise,
    requesting,
    responding,
    beforeTools: () => run.beforeTools(),
    afterStep: () => run.afterStep(),
    ended: (outcome) => finish(resultOf(outcome)),
  });
  try {
    await send();
    if (signal.aborted) interrupt();
    else signal.addEventListener("abort", interrupt);
    return await finished;
  } finally {
    clearTimeout(silence);
    clearTimeout(grace);
    signal.removeEventListener("abort", interrupt);
  }
}

function resultOf(outcome: Outcome): Result {
  if (outcome.status === "done") return { outcome, closeCause: null };
  if (outcome.status === "stopped") return { outcome, closeCause: outcome.clean ? null : "tainted_abort" };
  return { outcome, closeCause: outcome.failure.kind === "attribution" ? "turn_attribution_failed" : "query_failed" };
}

function cutShort(closeCause: Reason): Result {
  return { outcome: { status: "stopped", clean: false }, closeCause };
}
