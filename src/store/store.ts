import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { EventLoopThrottle } from "../base/event-loop-throttle.ts";
import type { ChatEvent, LiveEvent, StoredEvent } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import { appendEvent } from "./events.ts";
import { checkLease, type Lease } from "./leases.ts";
import type { Database } from "./schema/tables.ts";
import type { ProjectListener, Transaction } from "./transaction.ts";
import { isTransient } from "./trouble.ts";

/** The groups of rows that belong to no chat. */
type Area =
  | "access"
  | "accounts"
  | "checkpoints"
  | "conversations"
  | "curators"
  | "files"
  | "imports"
  | "models"
  | "notifications"
  | "requests"
  | "search"
  | "secrets"
  | "settings"
  | "worktrees"
  | "triggers";

/** What a write changes. On PostgreSQL it waits only for writes of the same scope, and for those of the installation. */
export type WriteScope =
  | { chatId: string }
  /** The scope is the lease's chat, and the write is refused if another writer has taken that chat since. */
  | { lease: Lease }
  | { area: Area }
  /** This excludes every other write on every server, so it is only for changes that span chats or projects. */
  | { installation: true };

interface WriteOptions {
  /** The write is flushed before the promise resolves. */
  durable?: boolean;
  /** Waits out a full disk or a lost database, and runs again. So it must change nothing outside the database. */
  retryTransient?: boolean;
}

type Listener = (event: ChatEvent, chatId: string) => void;

export interface Store {
  /**
   * This connection is for reads. Inside `write`, use the transaction's own: SQLite has one connection, and this would
   * wait for it.
   */
  db: Database;
  write<T>(work: (transaction: Transaction) => Promise<T>, options: WriteScope & WriteOptions): Promise<T>;
  /** Resolves when all that was committed so far is on the disk, so that even a power cut keeps it. */
  flush(): Promise<void>;
  /** Reads for a running turn. It waits out a lost database, for as long as the lease holds. */
  readRetrying<T>(lease: Lease, read: (db: Database) => Promise<T>): Promise<T>;
  /** Whether a read or a write has had to be tried again since that moment of `performance.now()`. */
  hasRetriedSince(moment: number): boolean;
  publish(chatId: string, event: LiveEvent): void;
  /** Listens to what this server does in one chat, or with null in all. Returns the function that stops it. */
  subscribe(chatId: string | null, listener: Listener): () => void;
  subscribeToProjects(listener: ProjectListener): () => void;
  /** Retried writes fail from now on like any other, so that a full disk does not hold up a shutdown. */
  stopWaiting(): void;
  close(): Promise<void>;
}

export interface Backend {
  db: Database;
  /** With no `lock` it locks the installation. Until `retryUntil` aborts, it waits to learn what became of an unanswered commit. */
  transact<T>(work: (db: Database) => Promise<T>, options: { lock?: string; retryUntil?: AbortSignal }): Promise<T>;
  flush(): Promise<void>;
  close(): Promise<void>;
}

function lockOf(scope: WriteScope): string | undefined {
  if ("lease" in scope) return scope.lease.chatId;
  return "chatId" in scope ? scope.chatId : "area" in scope ? scope.area : undefined;
}

export function createStore({ db, transact, flush, close }: Backend): Store {
  const listeners = new Map<string | null, Set<Listener>>();
  const projectListeners = new Set<ProjectListener>();
  const waiting = new AbortController();
  let lastRetryAt = Number.NEGATIVE_INFINITY;
  const throttle = new EventLoopThrottle(limits.busySliceMs);
  setMaxListeners(0, waiting.signal);

  function publish(chatId: string, event: ChatEvent): void {
    for (const listener of listeners.get(chatId) ?? []) listener(event, chatId);
    for (const listener of listeners.get(null) ?? []) listener(event, chatId);
  }

  async function write<T>(
    work: (transaction: Transaction) => Promise<T>,
    options: WriteScope & WriteOptions,
  ): Promise<T> {
    const once = async (): Promise<T> => {
      await throttle.pass();
      return writeOnce(work, options);
    };
    const result = await (options.retryTransient ? retrying(once) : once());
    if (options.durable) await flush();
    return result;
  }

  function readRetrying<T>(lease: Lease, read: (db: Database) => Promise<T>): Promise<T> {
    return retrying(async () => {
      lease.lost?.throwIfAborted();
      return read(db);
    });
  }

  async function retrying<T>(once: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await once();
      } catch (error) {
        if (!isTransient(error) || waiting.signal.aborted) throw error;
      }
      lastRetryAt = performance.now() + limits.storeRetryMs;
      await delay(limits.storeRetryMs, null, { signal: waiting.signal }).catch(() => {});
    }
  }

  async function writeOnce<T>(
    work: (transaction: Transaction) => Promise<T>,
    options: WriteScope & WriteOptions,
  ): Promise<T> {
    const emitted: [string, ChatEvent][] = [];
    const projects: Parameters<ProjectListener>[] = [];
    const { retryTransient } = options;
    const lease = "lease" in options ? options.lease : undefined;
    lease?.lost?.throwIfAborted();
    const result = await transact(
      async (inner) => {
        if (lease) await checkLease(inner, lease);
        const emit = async (chatId: string, event: StoredEvent): Promise<void> => {
          emitted.push([chatId, { ...event, id: await appendEvent(inner, chatId, event) }]);
        };
        return work({ db: inner, emit, announceProject: (...change) => projects.push(change) });
      },
      { lock: lockOf(options), retryUntil: retryTransient ? waiting.signal : undefined },
    );
    for (const [chatId, event] of emitted) publish(chatId, event);
    for (const change of projects) for (const listener of projectListeners) listener(...change);
    return result;
  }

  function subscribe(chatId: string | null, listener: Listener): () => void {
    const group = listeners.get(chatId) ?? new Set();
    listeners.set(chatId, group.add(listener));
    return () => {
      if (group.delete(listener) && group.size === 0) listeners.delete(chatId);
    };
  }

  function subscribeToProjects(listener: ProjectListener): () => void {
    projectListeners.add(listener);
    return () => projectListeners.delete(listener);
  }

  return {
    db,
    write,
    flush,
    readRetrying,
    hasRetriedSince: (moment) => lastRetryAt > moment,
    publish,
    subscribe,
    subscribeToProjects,
    stopWaiting: () => waiting.abort(),
    close,
  };
}
