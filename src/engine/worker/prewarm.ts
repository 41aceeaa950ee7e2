import { isDeepStrictEqual } from "node:util";
import deferred from "p-defer";
import { digest } from "../../base/digest.ts";
import type { BoundSession } from "../../chat/binding.ts";
import type { Entry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { ComingPrompt } from "../../chat/turn.ts";
import { branchWith } from "../../continuity/branch.ts";
import type { PlanInput } from "../../continuity/planner.ts";
import { plan } from "../../continuity/planner.ts";
import type { LeadIn } from "../../prompts/start-turn.ts";
import { readLeadIn } from "../../prompts/start-turn.ts";
import type { PoolMember } from "../../runtimes/pool.ts";
import type { EngineCallbacks, Runtime, Session, SessionEvent } from "../../runtimes/runtime.ts";
import { branchAt } from "../../store/branch-reader.ts";
import { readFile } from "../../store/files.ts";
import { now } from "../../store/schema/tables.ts";
import { deleteSession, rememberSession } from "../../store/sessions.ts";
import { isSetupDue } from "../../store/worktrees.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { requireFolder } from "../../workspace/folders.ts";
import { checkTrust } from "../../workspace/trust.ts";
import type { EngineDeps } from "../deps.ts";
import type { AttemptTarget, PlanRequest } from "./plan.ts";
import { connectionOf, readPlanInput, sessionFor, sourceOf, startOf } from "./plan.ts";

/** All that decides how an attempt starts. */
export interface Forecast {
  target: AttemptTarget;
  input: PlanInput;
  leadIn: LeadIn;
}

/** What prewarming needs of a chat's slot. */
interface Slot {
  readonly agent: { runtime: Runtime } | null;
  readonly prewarmed: PrewarmedSession | null;
  keepPrewarmed(session: PrewarmedSession): void;
  dropPrewarmed(session: PrewarmedSession): void;
}

/** Starts the process that the chat's next turn would start, or keeps the one that waits for it. */
export async function prewarm(deps: EngineDeps, slot: Slot, chatId: string, coming: ComingPrompt): Promise<void> {
  if (slot.agent?.runtime.capabilities.process) return;
  try {
    const target = await targetOfNextTurn(deps, chatId, coming);
    if (!target) return await slot.prewarmed?.close();
    const turn = { model: target.model.id, startedAt: null, baseId: null };
    const forecast = await readForecast(deps, { target, turn }, slot.prewarmed);
    if (slot.prewarmed?.isUsable) return slot.prewarmed.renew(coming);

    const start = await startOf(deps, target);
    const session: PrewarmedSession = new PrewarmedSession(deps, forecast, coming, () => slot.dropPrewarmed(session));
    const room = deps.pools.processes.claimSpare(session, limits.prewarmedIdleMs);
    if (!room) return;
    slot.keepPrewarmed(session);
    session.open(room, start);
  } catch (err) {
    // The turn will report whatever stands in the way.
    if (!(err instanceof Problem)) deps.log.error({ err, chatId }, "could not prepare an agent");
  }
}

/**
 * A prewarmed session serves only the very start that it was made for, and is closed here if anything has changed. So
 * a turn reports the same kind and reason, and sends the model the same bytes, with one or without.
 */
export async function readForecast(
  deps: EngineDeps,
  request: PlanRequest & { target: AttemptTarget },
  prewarmed: PrewarmedSession | null,
): Promise<Forecast> {
  const { target, turn } = request;
  const leadIn = turn.startedAt ? [] : await readLeadIn(deps.store.db, target.context, deps.hooks, target.untrusted);
  if (prewarmed?.isUsable) {
    const { forecast } = prewarmed;
    // The process has read the transcript, so a long one need not be checked again.
    const input = await readPlanInput(deps, { ...request, transcript: forecast.input.transcript });
    const isSame = digestOf(forecast) === digestOf({ target, input, leadIn });
    if (isSame && (await prewarmed.isIntact())) return { target, input, leadIn: forecast.leadIn };
  }
  await prewarmed?.close();
  return { target, input: await readPlanInput(deps, request), leadIn };
}

function digestOf({ target, input, leadIn }: Forecast): string {
  const { chat, project, permissions } = target.context;
  const messages = leadIn.map(({ message }) => message);
  const rules = [permissions, project.allowRules, project.denyRules];
  return digest(input, connectionOf(target), chat.headId, messages, project.id, rules);
}

/** Gives null where that turn would start no process now. */
async function targetOfNextTurn(deps: EngineDeps, chatId: string, coming: ComingPrompt): Promise<AttemptTarget | null> {
  const ofChat = await readChatContext(deps.store.db, chatId);
  const context = { ...ofChat, permissions: coming.permissions ?? ofChat.permissions };
  const { chat, project } = context;
  const { model, runtime } = deps.catalog.resolve(coming.model ?? chat.model);
  if (chat.trashedAt || chat.archived || !runtime.capabilities.process) return null;
  if (await isSetupDue(deps.store.db, chat.worktree)) return null;
  requireFolder(context.folder);
  const { untrusted, request } = await checkTrust(deps, context);
  const choice = runtime.capabilities.accounts ? await deps.accounts.choose(chat, model) : null;
  if (request || choice?.kind === "blocked" || (project.sandbox && choice?.account.configFolder)) return null;
  return { model, runtime, account: choice?.account ?? null, context, untrusted };
}

/**
 * A process that was started ahead of its prompt. It cannot write to the chat: what it emits is held back for the turn
 * that takes it over, and is dropped if none does.
 */
export class PrewarmedSession implements PoolMember {
  readonly hasTasks = false;
  readonly bound: BoundSession;
  private readonly held: SessionEvent[] = [];
  private readonly successor = deferred<EngineCallbacks>();
  private opening: Promise<Session | null> = Promise.resolve(null);
  private stage:
    | { kind: "waiting" | "reserved" }
    | { kind: "taken"; engine: EngineCallbacks }
    | { kind: "closing"; closed: Promise<void> } = { kind: "waiting" };

  constructor(
    private readonly deps: EngineDeps,
    readonly forecast: Forecast,
    private coming: ComingPrompt,
    /** It is called once the session has ended unused. */
    private readonly onEnd: () => void,
  ) {
    this.bound = sessionFor(plan(forecast.input), forecast.input);
  }

  get isTentative(): boolean {
    return this.coming.tentative === true;
  }

  renew(coming: ComingPrompt): void {
    if (!coming.tentative) this.coming = coming;
    this.deps.pools.processes.renew(this, limits.prewarmedIdleMs);
  }

  get isUsable(): boolean {
    return this.stage.kind === "waiting" || this.stage.kind === "reserved";
  }

  /** Its hooks and MCP servers run, so it must not outlive a change to its project, such as a new sandbox. */
  isStaleIn({ chat, project }: ChatContext): boolean {
    return Boolean(chat.archived) || !isDeepStrictEqual(project, this.forecast.target.context.project);
  }

  /** Returns at once, and opens the session when `room` has been made. */
  open(room: Promise<void>, start: Awaited<ReturnType<typeof startOf>>): void {
    const { store, log } = this.deps;
    const { bound, forecast } = this;
    const { target, input, leadIn } = forecast;
    const { id: chatId, headId } = target.context.chat;
    const coming = leadIn.map((entry): Entry => ({ ...entry, parentId: null, turnId: "", createdAt: now() }));
    const later = this.successor.promise;
    const engine: EngineCallbacks = {
      emit: (event) => this.handle(event),
      history: async () => this.takenBy?.history() ?? branchWith(coming, branchAt(store.db, headId)),
      readFile: (hash) => readFile(store.db, hash),
      approve: async (...request) => (await later).approve(...request),
      beforeTool: async (call) => (await later).beforeTool(call),
      afterTool: async (callId) => (await later).afterTool(callId),
      beforeRequest: async () => (await later).beforeRequest(),
      beforeRetry: async (...request) => this.takenBy?.beforeRetry(...request) ?? false,
      summarise: async (...request) => this.takenBy?.summarise(...request) ?? false,
    };
    const from = sourceOf(plan(input), input, leadIn.at(-1)?.id ?? headId);
    this.opening = room
      // The session is stored first, so that erasing the chat finds its transcript even if the server dies now.
      .then(() => store.write(({ db }) => rememberSession(db, chatId, target.runtime.id, bound), { chatId }))
      // The prompt is not in the log yet, so no entry has its id.
      .then(() => target.runtime.open({ ...start, bound, from, promptId: "", engine }))
      .catch((err) => {
        // The turn will meet the same fault, and report it.
        log.info({ err, chatId }, "could not start an agent ahead of its prompt");
        void this.close();
        return null;
      });
  }

  /** Returns whether the session has opened, and its transcript has not been pruned since. */
  async isIntact(): Promise<boolean> {
    const session = await this.opening;
    if (!session || !this.isUsable) return false;
    const bound = { ...this.bound, transcriptHash: session.written.transcriptHash };
    const log = { history: async () => branchWith([]), readFile: (hash: string) => readFile(this.deps.store.db, hash) };
    return (await this.forecast.target.runtime.inspect(bound, true, log)) === "intact";
  }

  /** From here on the process is the caller's, even if it dies. Gives null if it is too late for that. */
  async reserve(): Promise<PrewarmedSession | null> {
    if (this.stage.kind === "closing") await this.stage.closed;
    if (!this.isUsable) return null;
    this.stage = { kind: "reserved" };
    return this;
  }

  async handOver(engine: EngineCallbacks): Promise<Session> {
    const session = await this.opening;
    if (!session) throw new Error("The prewarmed session has not opened.");
    this.stage = { kind: "taken", engine };
    this.successor.resolve(engine);
    for (const event of this.held.splice(0)) engine.emit(event);
    return session;
  }

  /** Does nothing once a turn has taken the session over. */
  async close(): Promise<void> {
    if (this.isUsable) {
      const closed = this.end()
        .catch((err) => this.deps.log.error({ err }, "could not clear up after an unused agent"))
        .then(() => {
          this.deps.pools.processes.leave(this);
          this.onEnd();
        });
      this.stage = { kind: "closing", closed };
    }
    if (this.stage.kind === "closing") await this.stage.closed;
  }

  private get takenBy(): EngineCallbacks | undefined {
    return this.stage.kind === "taken" ? this.stage.engine : undefined;
  }

  private handle(event: SessionEvent): void {
    if (this.takenBy) this.takenBy.emit(event);
    else this.held.push(event);
    if (this.stage.kind === "waiting" && (event.type === "exited" || event.type === "woke")) void this.close();
  }

  /** The transcript of a bound session stays, and the next start cuts off whatever lies behind the binding's hash. */
  private async end(): Promise<void> {
    await (await this.opening)?.close();
    const { bound } = this;
    if (bound.confirmed) return;
    const { runtime, context } = this.forecast.target;
    const named = this.held.flatMap((event) => (event.type === "confirmed" ? event.sessionId : []));
    for (const sessionId of new Set([bound.sessionId, ...named])) {
      // It is forgotten first, or erasing would take along the plans that the history names.
      await runtime.forget({ ...bound, sessionId });
      await runtime.erase({ ...bound, sessionId });
    }
    await this.deps.store.write(({ db }) => deleteSession(db, bound.sessionId), { chatId: context.chat.id });
  }
}
