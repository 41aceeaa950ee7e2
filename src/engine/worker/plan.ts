import { randomUUID } from "node:crypto";
import { digest } from "../../base/digest.ts";
import type { Binding, BoundSession } from "../../chat/binding.ts";
import { sessionOf } from "../../chat/binding.ts";
import type { Model } from "../../chat/model.ts";
import { toReason } from "../../chat/reasons.ts";
import type { Plan, PlanInput } from "../../continuity/planner.ts";
import { plan } from "../../continuity/planner.ts";
import type { Account, Runtime, SessionStart } from "../../runtimes/runtime.ts";
import type { Untrusted } from "../../runtimes/untrusted.ts";
import { readBindings } from "../../store/bindings.ts";
import { branchAt } from "../../store/branch-reader.ts";
import { readFile } from "../../store/files.ts";
import { isTransient } from "../../store/trouble.ts";
import type { TurnRow } from "../../store/turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { readChatContext, sandboxOf, setupScopeOf } from "../../workspace/chat-context.ts";
import { setupDigestsOf } from "../../workspace/setup-digests.ts";
import { checkTrust } from "../../workspace/trust.ts";
import type { EngineDeps } from "../deps.ts";
import type { AgentState } from "./state.ts";

/** What an attempt runs on. */
export interface AttemptTarget {
  model: Model;
  runtime: Runtime;
  account: Account | null;
  context: ChatContext;
  /** This is absent where the folder is trusted. */
  untrusted?: Untrusted;
}

/** A session keeps the key and the address that it started with, so it serves only a target with the same digest. */
export function connectionOf({ runtime, account }: AttemptTarget): string {
  return digest(runtime.connection, account?.apiKey);
}

export interface PlanRequest {
  target: Omit<AttemptTarget, "model" | "account"> & { account: Pick<Account, "name" | "configFolder"> | null };
  turn: Pick<TurnRow, "model" | "startedAt" | "baseId">;
  /** The chat's live agent, of whichever runtime. */
  agent?: { runtime: Runtime; state: AgentState } | null;
  rejected?: PlanInput["rejected"];
  /** The state of the transcript, where it is known already. */
  transcript?: PlanInput["transcript"];
}

/** Gathers what the planner needs, from a few rows and the transcript file. */
export async function readPlanInput(deps: EngineDeps, request: PlanRequest): Promise<PlanInput> {
  const { store, serverId, hooks } = deps;
  const { turn, agent, rejected = null } = request;
  const { context, runtime, account, untrusted } = request.target;
  const { chat, project, folder, continuity } = context;
  const bindings = await readBindings(store.db, chat.id);
  const stored = bindings.get(runtime.id) ?? null;
  const hasExited = agent?.runtime.id === runtime.id && agent.state.hasExited;
  // An agent that has only just exited has yet to be closed, so the binding does not hold the cause.
  const binding: Binding | null = stored && hasExited ? { ...stored, closeCause: "query_failed" } : stored;
  const bound = sessionOf(binding);
  const isLive = agent?.runtime.id === runtime.id && !hasExited;
  const log = {
    history: async () => branchAt(store.db, chat.headId),
    readFile: (hash: string) => readFile(store.db, hash),
  };
  const scope = setupScopeOf(deps, context, untrusted);
  const digests = await setupDigestsOf(runtime, scope, context, await hooks.toolsFor(context));
  return {
    rejected,
    continuity,
    hasHistory: (turn.startedAt ? turn.baseId : chat.headId) !== null,
    chatCause: chat.cause === null ? null : toReason(chat.cause),
    binding,
    hasOtherBindings: [...bindings.keys()].some((id) => id !== runtime.id),
    transcript:
      request.transcript ?? (bound && !binding?.branchCause ? await runtime.inspect(bound, isLive, log) : "intact"),
    live: isLive ? { switchesModel: true } : null,
    wanted: {
      model: turn.model,
      account: account?.name ?? null,
      configFolder: account?.configFolder ?? null,
      folder,
      server: serverId,
      thinking: chat.thinking,
      instructionsDigest: digest(project.instructions),
      ...digests,
    },
  };
}

/** Returns what a turn reports if it ends with no attempt. There is no plan where its runtime is gone or broken. */
export async function planOfUnrunTurn(
  deps: EngineDeps,
  turn: TurnRow,
  agent: PlanRequest["agent"],
): Promise<Partial<Plan>> {
  const { store, catalog, coordinator } = deps;
  const runtime = catalog.runtimeOf(turn.model);
  if (!runtime || turn.attempts > 0) return {};
  const bound = sessionOf((await readBindings(store.db, turn.chatId)).get(runtime.id) ?? null);
  const account = bound?.account ? { name: bound.account, configFolder: bound.configFolder } : null;
  const context = await readChatContext(store.db, turn.chatId);
  const input = await checkTrust(deps, context)
    .then(({ untrusted }) => readPlanInput(deps, { target: { context, runtime, account, untrusted }, turn, agent }))
    // The fault that failed the turn must not also keep it from ending.
    .catch((error) => (isTransient(error) ? Promise.reject(error) : null));
  if (!input) return {};
  const holder = (await coordinator.readSavedWork(turn.chatId))?.nodeId;
  if (!bound || !holder || holder === coordinator.nodeId) return plan(input);
  // The turn would have run on the server that holds the chat, whose disk and process this one cannot see.
  const live = input.binding?.closeCause ? null : { switchesModel: true };
  return plan({ ...input, transcript: "intact", live, wanted: { ...input.wanted, server: bound.server } });
}

/** Gives the bound session where the plan goes on with it, or else a new one. */
export function sessionFor({ kind }: Plan, { binding, wanted }: PlanInput): BoundSession {
  const resumed = kind === "delta" || kind === "reattach" ? sessionOf(binding) : null;
  return { sessionId: randomUUID(), confirmed: false, transcriptHash: "", ...resumed, ...wanted, headId: null };
}

/** Where the prompt is all that is new, and the same model has seen the rest, the log need not be read. */
export function sourceOf({ kind }: Plan, { binding, wanted }: PlanInput, lastId: string | null): SessionStart["from"] {
  if (kind === "flatten") return "prose";
  const held = sessionOf(binding);
  if (kind !== "reattach" || !held?.headId || held.model !== wanted.model) return "log";
  return lastId === held.headId ? "held" : "log";
}

/** Gives what the chat's settings decide of a session's start. */
export async function startOf(
  deps: EngineDeps,
  { model, runtime, account, context, untrusted }: AttemptTarget,
): Promise<Omit<SessionStart, "bound" | "from" | "promptId" | "engine">> {
  const { chat, project, permissions } = context;
  const { folder: _, denyRules, ...setup } = setupScopeOf(deps, context, untrusted);
  return {
    ...setup,
    reportServer: (name, report) => deps.serverStates.of(project.id, runtime.id).set(name, report),
    account,
    thinking: chat.thinking,
    instructions: project.instructions,
    keys: deps.keys,
    sandbox: sandboxOf(deps, context),
    tools: (await deps.hooks.toolsFor(context))?.tools,
    clientTools: context.clientTools,
    settings: { model, permissions, allowRules: project.allowRules, denyRules },
  };
}

export type ComingStart = { setup: PlanInput["wanted"]; start: Awaited<ReturnType<typeof startOf>> };

export async function readStart(deps: EngineDeps, given: AttemptTarget): Promise<ComingStart> {
  const target = { ...given, untrusted: (await checkTrust(deps, given.context)).untrusted };
  const turn = { model: target.model.id, startedAt: null, baseId: null };
  const { wanted } = await readPlanInput(deps, { target, turn, transcript: "intact" });
  return { setup: wanted, start: await startOf(deps, target) };
}
