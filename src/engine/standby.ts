import deferred from "p-defer";
import type { BoundSession } from "../chat/binding.ts";
import type { Entry } from "../chat/entry.ts";
import type { Session, SessionEvent, SessionHost, SessionStart } from "../runtimes/runtime.ts";
import { readFile } from "../store/files.ts";
import { deleteSession, rememberSession } from "../store/sessions.ts";
import type { Forecast } from "./forecast.ts";
import type { PoolMember } from "./pool.ts";
import type { Services } from "./services.ts";

/**
 * A process that was started ahead of its prompt. It cannot write to the chat: what it emits is held back for the turn
 * that takes it over, and is dropped if none does.
 */
export class Standby implements PoolMember {
  readonly hasTasks = false;
  private opening: Promise<Session | null> = Promise.resolve(null);
  private readonly held: SessionEvent[] = [];
  private heir: SessionHost | null = null;
  private readonly takenOver = deferred<SessionHost>();
  private closing: Promise<void> | null = null;
  private isKept = false;

  constructor(
    private readonly services: Services,
    /** The start of the turn that it waits for. */
    readonly forecast: Forecast,
    readonly bound: BoundSession,
    /** Called once it has ended unused. */
    private readonly onEnd: () => void,
  ) {}

  get isUsable(): boolean {
    return !this.closing && !this.heir;
  }

  /** Returns at once, and opens the session when `room` has been made. */
  open(room: Promise<void>, start: Omit<SessionStart, "host">, history: () => Promise<Entry[]>): void {
    const { store, log } = this.services;
    const { runtime, context } = this.forecast.venue;
    const later = this.takenOver.promise;
    const host: SessionHost = {
      emit: (event) => this.hear(event),
      history: () => this.heir?.history() ?? history(),
      readFile: (hash) => readFile(store.db, hash),
      approve: async (...request) => (await later).approve(...request),
      beforeTool: async (call) => (await later).beforeTool(call),
      afterTool: async (callId) => (await later).afterTool(callId),
      beforeRequest: async () => (await later).beforeRequest(),
      summarise: async (...request) => this.heir?.summarise(...request) ?? false,
    };
    this.opening = room
      // So that erasing the chat finds this transcript too, should the server die now.
      .then(() =>
        store.write(({ db }) => rememberSession(db, context.chat.id, runtime.id, this.bound), {
          chatId: context.chat.id,
        }),
      )
      .then(() => runtime.open({ ...start, host }))
      .catch((err) => {
        // The turn will meet the same fault, and report it.
        log.info({ err, chatId: context.chat.id }, "could not start an agent ahead of its prompt");
        void this.closeAgent();
        return null;
      });
  }

  /** Whether it has opened, and its transcript has not been pruned since. */
  async isWhole(): Promise<boolean> {
    const session = await this.opening;
    if (!session || !this.isUsable) return false;
    const bound = { ...this.bound, transcriptHash: session.written.transcriptHash };
    const log = { history: async () => [], readFile: (hash: string) => readFile(this.services.store.db, hash) };
    return (await this.forecast.venue.runtime.inspect(bound, true, log)) === "intact";
  }

  /** From here on the process is the caller's, even if it dies. Null if it is too late for that. */
  async keep(): Promise<Standby | null> {
    this.isKept = this.isUsable;
    await this.closing;
    return this.isKept ? this : null;
  }

  async handOver(host: SessionHost): Promise<Session> {
    const session = await this.opening;
    if (!session) throw new Error("The standby has not opened.");
    this.heir = host;
    this.takenOver.resolve(host);
    for (const event of this.held.splice(0)) host.emit(event);
    return session;
  }

  /** Does nothing once a turn has taken it over. */
  async closeAgent(): Promise<void> {
    if (this.heir) return;
    this.closing ??= this.end()
      .catch((err) => this.services.log.error({ err }, "could not clear up after an unused agent"))
      .then(() => {
        this.services.pools.processes.leave(this);
        this.onEnd();
      });
    await this.closing;
  }

  private hear(event: SessionEvent): void {
    if (this.heir) this.heir.emit(event);
    else this.held.push(event);
    if (!this.isKept && (event.type === "exited" || event.type === "woke")) void this.closeAgent();
  }

  /** The transcript of a bound session stays: the next start cuts off whatever lies behind the binding's hash. */
  private async end(): Promise<void> {
    await (await this.opening)?.close();
    if (this.bound.confirmed) return;
    const { runtime } = this.forecast.venue;
    const named = this.held.flatMap((event) => (event.type === "confirmed" ? event.sessionId : []));
    for (const sessionId of new Set([this.bound.sessionId, ...named])) {
      // Forgotten first, or erasing would take along the plans that the history names.
      await runtime.forget({ ...this.bound, sessionId });
      await runtime.erase({ ...this.bound, sessionId });
    }
    await this.services.store.write(({ db }) => deleteSession(db, this.bound.sessionId), {
      chatId: this.forecast.venue.context.chat.id,
    });
  }
}
