import deferred from "p-defer";
import { sessionOf } from "../chat/binding.ts";
import { limits } from "../chat/limits.ts";
import type { Reason } from "../chat/reasons.ts";
import type { Plan, PlanInput } from "../continuity/planner.ts";
import { FailureError, failureOf } from "../runtimes/failure.ts";
import type { Outcome, SessionStart } from "../runtimes/runtime.ts";
import { readEntry } from "../store/entries.ts";
import { Agent, type Listener } from "./agent.ts";
import type { Attempt, Venue } from "./attempt.ts";
import { toolsetOf } from "./hooks.ts";
import type { Run } from "./run.ts";
import type { Services } from "./services.ts";
import { ruleSourcesOf, sandboxOf } from "./setting.ts";
import { summarise } from "./summarise.ts";
import { toolListenerOf } from "./tool-calls.ts";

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
  const { venue, plan, input, bound, prompt, standby, before } = attempt;
  const { runtime, context } = venue;
  const agent = new Agent(services, lease, runtime, bound, turn.id, !context.continuity, slot.onChange);
  agent.terms = turn;
  slot.agent = agent;
  slot.isAtLarge = !context.project.sandbox;
  const written = await agent.open(async (host) => {
    if (standby) return standby.handOver(host);
    const isPromptLast = before.headId === prompt.id;
    const from = sourceOf(plan, input, isPromptLast ? (await readEntry(services.store.db, prompt.id)).parentId : null);
    return runtime.open({ ...(await startOf(services, venue)), bound, from, promptId: prompt.id, host });
  });
  // They may have been tightened while it opened.
  await agent.applySettings();
  progress.sent.deltaMessages += written.messages;
  progress.sent.payloadBytes += written.bytes;
  return agent;
}

/** What the settings decide of a session's start. */
export async function startOf(
  services: Services,
  { model, account, context, untrusted }: Venue,
): Promise<Omit<SessionStart, "bound" | "from" | "promptId" | "host">> {
  const { chat, project, permissions } = context;
  return {
    account,
    thinking: chat.thinking,
    instructions: project.instructions,
    mcpServers: project.mcpServers,
    keys: services.keys,
    ruleSources: ruleSourcesOf(services, project),
    untrusted,
    sandbox: sandboxOf(services, context),
    tools: (await toolsetOf(services.hooks, context))?.tools,
    clientTools: context.clientTools,
    settings: { model, permissions, allowRules: project.allowRules, denyRules: project.denyRules },
  };
}

/** Where the prompt is all that is new, and the same model has seen the rest, the log need not be read. */
export function sourceOf({ kind }: Plan, { binding, wanted }: PlanInput, lastId: string | null): SessionStart["from"] {
  if (kind === "flatten") return "prose";
  const held = sessionOf(binding);
  if (kind !== "reattach" || !held?.headId || held.model !== wanted.model) return "log";
  return lastId === held.headId ? "held" : "log";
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
    ...toolListenerOf(run, agent.bound.folder),
    steerWithStoredPrompts: () => run.steerWithStoredPrompts(),
    afterStep: () => run.afterStep().then(() => run.refusal),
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
