import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { SerialQueue } from "../../base/serial-queue.ts";
import { type BoundSession, sessionOf } from "../../chat/binding.ts";
import { limits } from "../../chat/limits.ts";
import { withoutDate } from "../../chat/model.ts";
import { settingsDigestOf } from "../../providers/cache-miss.ts";
import type { EngineCallbacks, Refreshed, RefreshRequest, Runtime, SessionStart } from "../../runtimes/runtime.ts";
import { readBindings } from "../../store/bindings.ts";
import { branchAt } from "../../store/branch-reader.ts";
import { readFile } from "../../store/files.ts";
import type { Database } from "../../store/schema/tables.ts";
import { deleteSession, rememberSession } from "../../store/sessions.ts";
import type { WarmCache } from "./caches.ts";
import type { WarmingDeps } from "./deps.ts";

export type Send = (request: RefreshRequest) => Promise<Refreshed>;

/** Finds the way in which this server can refresh a cache. It never takes the chat's worker, lease or transcript. */
export class Senders {
  private readonly processes = new SerialQueue();
  private started = 0;

  constructor(private readonly deps: WarmingDeps) {}

  /** Gives null if there is none, or if the chat's next request would not read this cache anyway. */
  async find(cache: WarmCache): Promise<Send | null> {
    const { store, catalog, control, accounts } = this.deps;
    const { context, turn, entry } = cache;
    const runtime = catalog.runtimeOf(turn.model);
    if (!runtime) return null;
    const binding = (await readBindings(store.db, context.chat.id)).get(runtime.id) ?? null;
    const bound = sessionOf(binding);
    const isRunning = turn.status === "running";
    const live = control.liveAgent(context.chat.id);
    const isOnCache = ({ model, account }: BoundSession): boolean =>
      withoutDate(model) === entry.model && account === entry.account;
    // Each repeats its own last request, which a skill may have sent to another model, or a rewind left behind.
    const atHand =
      (live && cache.isLatest && (isRunning || isOnCache(live.bound)) && live.refresh) ||
      (bound && isOnCache(bound) && (isRunning || !binding?.branchCause) && runtime.refreshOf?.(bound)) ||
      null;
    if (isRunning) return atHand;
    // Only its own turn knows the tools of a host or a curator.
    if (turn.origin === "host" || turn.origin === "curator" || !context.continuity) return null;

    const model = catalog.describe(turn.model);
    if (!existsSync(context.folder) || (bound && bound.folder !== context.folder)) return null;
    const choice = runtime.capabilities.accounts ? await accounts.choose(context.chat, model) : null;
    if (choice?.kind === "blocked" || (choice?.account.name ?? null) !== entry.account) return null;
    const { setup, start } = await control.readStart({ context, model, runtime, account: choice?.account ?? null });
    if (settingsDigestOf(setup) !== entry.settings) return null;
    if (atHand || runtime.refreshOf || !turn.lastEntryId) return atHand;

    const own = { ...setup, sessionId: randomUUID(), confirmed: false, transcriptHash: "", headId: null };
    const engine = readingOnly(store.db, turn.lastEntryId);
    const send: Send = (request) =>
      this.inNewSession(cache, runtime, { ...start, bound: own, from: "log", promptId: "", engine }, request);
    if (!runtime.capabilities.process) return send;
    return (request) => this.processes.run(() => send(request), String(this.started++ % limits.refreshProcesses));
  }

  /** Like a fork, the session starts from the log, and so sends the same bytes as the one that is gone. */
  private async inNewSession(
    { context }: WarmCache,
    runtime: Runtime,
    start: SessionStart,
    request: RefreshRequest,
  ): Promise<Refreshed> {
    const { store } = this.deps;
    const { bound } = start;
    const chatId = context.chat.id;
    request.signal.throwIfAborted();
    // The session is stored first, so that erasing the chat finds its transcript even if the server dies now.
    await store.write(({ db }) => rememberSession(db, chatId, runtime.id, bound), { chatId });
    try {
      const session = await runtime.open({ ...start, reportServer: undefined, onlyRefreshes: true });
      try {
        if (!session.refresh) throw new Error(`${runtime.id} cannot refresh a cache.`);
        return await session.refresh(request);
      } finally {
        await session.close();
      }
    } finally {
      // It is forgotten first, or erasing would take along the plans that the history names.
      await runtime.forget(bound);
      await runtime.erase(bound);
      await store.write(({ db }) => deleteSession(db, bound.sessionId), { chatId });
    }
  }
}

/** A session that only refreshes can read the history up to an entry, and can do nothing to the chat. */
function readingOnly(db: Database, headId: string): EngineCallbacks {
  const refuse = (): Promise<never> => Promise.reject(new Error("A refresh runs no tool."));
  return {
    history: async () => branchAt(db, headId),
    readFile: (hash) => readFile(db, hash),
    emit() {},
    approve: refuse,
    beforeTool: refuse,
    afterTool: refuse,
    beforeRequest: refuse,
    beforeRetry: async () => false,
    summarise: async () => false,
  };
}
