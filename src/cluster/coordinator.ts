import type { Logger } from "../base/logger.ts";
import type { ServerNode } from "../chat/node.ts";
import type { Reason } from "../chat/reasons.ts";
import type { Addressee, NodeRequest } from "../store/cluster/requests.ts";
import type { Lease, SavedWork } from "../store/leases.ts";
import type { Store } from "../store/store.ts";
import type { TurnRow } from "../store/turns.ts";
import type { ChatContext } from "../workspace/chat-context.ts";

/** What one server tells the others. It only says where to look, so whoever listens also looks each `round`. */
export type Signal =
  /** These topics carry the id of what has changed. `list` is for a change that lists of chats show. */
  | "chat"
  | "list"
  | "project"
  /** These topics carry the id of the node that has a request, or whose state has changed. */
  | "asks"
  | "node"
  /** These topics carry nothing. */
  | "unlocked"
  | "queue"
  | "rules"
  | "revoked"
  | "erased"
  | "unblocked"
  | "following"
  | "providers"
  /** These two carry all there is to know, and are repeated for as long as they hold. */
  | "presence"
  | "cancel_import";

/** `round` comes with each renewal of the leases. `gap` comes when signals may have been lost, or work left half done. */
export type Topic = Signal | "round" | "gap";

/** What a coordinator may do with the chats of its own server. */
export interface LocalChats {
  readonly isDraining: boolean;
  /** The number of chats that have work or a live agent here, and of the agent processes that may run. */
  load(): { chats: number; capacity: number };
  /** How many more turns on this model can start without making one wait. */
  roomFor(model: string): number;
  hasTurn(chatId: string): boolean;
  /** Makes the chat's worker look for work. */
  wake(chatId: string): void;
  /** Wakes a chat once a turn that is being edited now has lost its place in the queue. */
  wakeAfterEdit(chatId: string): void;
  /** Puts a turn that only waits back in the queue, and closes an idle agent, so that the chat can move. */
  windDown(chatId: string): void;
  /** Does what another server has requested. */
  handle(chatId: string, request: NodeRequest): Promise<void>;
  /** Ends all turns and agents, because their leases are lost. */
  abandonAll(): void;
}

/** Keeps this server in step with the others that share its database. With SQLite there are none. */
export interface Coordinator {
  /** Whether other servers may use the database. */
  readonly isShared: boolean;
  /** The id under which this server is a member now. */
  readonly nodeId: string;
  /** Whether this server is giving its chats up to the others. */
  readonly isDraining: boolean;
  /** Ends the turns that this server left running when it last used the store. */
  start(): Promise<void>;
  /** From now on this server takes its share of the turns, and clears up after lost servers. */
  serve(url?: string): Promise<void>;
  /** Runs the turns that were left queued. */
  resumeQueues(): Promise<void>;
  drain(): Promise<void>;
  /** Call it once the workers are closed. */
  leave(): Promise<void>;

  /** Gives null if the chat is erased, or another server holds it. That server is then told to look at its queue. */
  takeLease(chatId: string): Promise<Lease | null>;
  /** Makes whoever holds the chat stop its turn and close its agent for this cause, and waits for that. */
  seizeLease(chatId: string, cause: Reason): Promise<Lease>;
  /** Lets go of a chat, or hands it to a node that has requested it. */
  release(lease: Lease, toNode?: string): Promise<void>;
  /** False leaves a turn to another server. */
  admits(turn: TurnRow): Promise<boolean>;
  /** This is not async, so that turns that come at once cannot all count on the same place in the pool. */
  hasRoomFor(turn: Pick<TurnRow, "model">): boolean;
  /** Refuses a turn whose folder no server can see, and names the servers. */
  requireVisible(context: ChatContext, turnId: string): Promise<void>;
  /** Reaches those of the chats that other servers hold. It waits only for new settings to be applied. */
  forward(to: Addressee, request: NodeRequest): Promise<void>;
  /**
   * Reads what the chat's holder last saved of its work. Returns null where no other server can hold the chat, and
   * undefined if it is erased.
   */
  readSavedWork(chatId: string, known?: ReadonlyMap<string, number>): Promise<SavedWork | null | undefined>;

  /** Runs a job while no other of that name runs, on any server. */
  withLock<T>(name: string, job: () => Promise<T>): Promise<T>;
  /** Tells the other servers. */
  signal(signal: Signal, detail?: string): void;
  /** Returns the function that stops the listener. */
  listen(topics: readonly Topic[], listener: (detail: string) => unknown): () => void;
  /** Gives a listener that has the work done soon. The work never overlaps itself, and calls meanwhile count as one. */
  coalesce(work: () => Promise<void>): () => void;
  /** Tells when another server may have changed a chat, also if the signal was lost, and again if it rejects. */
  watch(chatId: string, listener: () => unknown): () => void;

  listNodes(): Promise<ServerNode[]>;
  setDraining(node: ServerNode, isDraining: boolean): Promise<void>;
  /** Refuses a token that is not the one which the other servers have. */
  requireSameToken(issuer: string): Promise<void>;
  /** Throws a `Problem` while this server is cut off from the others. */
  requireMember(): void;
}

/** The part of a coordinator that carries signals. */
export type SignalBus = Pick<Coordinator, "signal" | "listen">;

export interface NodeDeps {
  store: Store;
  log: Logger;
  /** Names this data folder, whose disk holds the transcripts. */
  serverId: string;
  version: string;
}
