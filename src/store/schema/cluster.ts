/**
 * These tables let several servers share one database. With SQLite, all but `secrets` and `keyedRequests` stay empty.
 */
export interface ClusterTables {
  /** One unbroken membership of a server. It joins under a new id after a restart, and after it was given up for lost. */
  nodes: {
    id: string;
    serverId: string;
    /** Only one program at a time runs on a machine's data folder. */
    machine: string;
    dataFolder: string;
    name: string;
    version: string;
    /** A digest of its token. */
    issuer: string | null;
    /** `passing` is a command that works in process, or a server that has yet to listen. */
    state: "passing" | "serving" | "draining" | "stopped" | "lost";
    capacity: number;
    startedAt: string;
    /** The time is in milliseconds, by the database's clock. The node counts as lost `lifeMs` later. */
    seenAt: number;
    lifeMs: number;
    /** Once the node is gone, a turn that only it may be able to take waits for it until this time. */
    awaitedUntil: number | null;
  };
  /** What another server wants of the one that holds a chat. It is deleted once done. */
  asks: { id: string; chatId: string; ask: string };
  /** The servers that cannot see a queued turn's folder. */
  declines: { turnId: string; nodeId: string };
  locks: { name: string; nodeId: string };
  /** Sessions of erased chats, whose files lie on another server's disk. */
  leftovers: { id: string; serverId: string; runtime: string; session: string };
  secrets: { name: string; value: string };
  /** A request that came with an idempotency key. `result` is encrypted, and null while the request runs. */
  keyedRequests: { id: string; inputDigest: string; result: string | null; updatedAt: string };
}
