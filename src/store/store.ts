import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { EventLoopThrottle } from "../base/event-loop-throttle.ts";
import type { ChatEvent, LiveEvent, StoredEvent } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import type { Project } from "../chat/project.ts";
import { appendEvent } from "./events.ts";
import { checkLease, type Lease } from "./leases.ts";
import type { Database } from "./schema/tables.ts";
import { isTransient } from "./trouble.ts";

export interface Transaction {
  db: Database;
  /** Stores an event now, and publishes it if the transaction commits. */
  emit(chatId: string, event: StoredEvent): Promise<void>;
  /** Publishes a changed project, or with null a deleted one, if the transaction commits. */
  announceProject: ProjectListener;
}

interface WriteOptions {
  /** On the disk before the promise resolves, so that even a power cut keeps it. */
  durable?: boolean;
  /** The one chat whose rows it changes. On PostgreSQL, it then runs beside other chats' writes. A lease implies it. */
  chatId?: string;
  /** Refuses the write if another writer has taken the chat since. */
  lease?: Lease;
  /** Waits out a full disk or a lost database, and runs again. So it must change nothing outside the database. */
  retryTransient?: boolean;
}

type ProjectListener = (id: string, project: Project | null) => void;
type Listener = (event: ChatEvent, chatId: string) => void;

export interface Store {
  /** For reads. Inside `write`, use the transaction's own: SQLite has one connection, and this would wait for it. */
  db: Database;
  write<T>(work: (transaction: Transaction) => Promise<T>, options?: WriteOptions): Promise<T>;
  /** For a running turn: waits out a lost database, for as long as the lease holds. */
  readRetrying<T>(lease: Lease, read: (db: Database) => Promise<T>): Promise<T>;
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
  /** Until `retryUntil` aborts, it waits to learn what became of a commit that was sent and not answered. */
  transact<T>(
    work: (db: Database) => Promise<T>,
    options: { durable?: boolean; chatId?: string; retryUntil?: AbortSignal },
  ): Promise<T>;
  close(): Promise<void>;
}

export function createStore({ db, transact, close }: Backend): Store {
  const listeners = new Map<string | null, Set<Listener>>();
  const projectListeners = new Set<ProjectListener>();
  const waiting = new AbortController();
  const throttle = new EventLoopThrottle(limits.busySliceMs);
  setMaxListeners(0, waiting.signal);

  function publish(chatId: string, event: ChatEvent): void {
    for (const listener of listeners.get(chatId) ?? []) listener(event, chatId);
    for (const listener of listeners.get(null) ?? []) listener(event, chatId);
  }

  function write<T>(work: (transaction: Transaction) => Promise<T>, options: WriteOptions = {}): Promise<T> {
    const once = async (): Promise<T> => {
      await throttle.pass();
      return writeOnce(work, options);
    };
    return options.retryTransient ? retrying(once) : once();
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
      await delay(limits.storeRetryMs, null, { signal: waiting.signal }).catch(() => {});
    }
  }

  async function writeOnce<T>(work: (transaction: Transaction) => Promise<T>, options: WriteOptions): Promise<T> {
    const emitted: [string, ChatEvent][] = [];
    const projects: Parameters<ProjectListener>[] = [];
    const { durable, lease, retryTransient } = options;
    lease?.lost?.throwIfAborted();
    const result = await transact(
      async (inner) => {
        if (lease) await checkLease(inner, lease);
        const emit = async (chatId: string, event: StoredEvent): Promise<void> => {
          emitted.push([chatId, { ...event, id: await appendEvent(inner, chatId, event) }]);
        };
        return work({ db: inner, emit, announceProject: (...change) => projects.push(change) });
      },
      { durable, chatId: options.chatId ?? lease?.chatId, retryUntil: retryTransient ? waiting.signal : undefined },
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
    readRetrying,
    publish,
    subscribe,
    subscribeToProjects,
    stopWaiting: () => waiting.abort(),
    close,
  };
}
