import type { Reason } from "../chat/reasons.ts";
import type { Addressee, Ask } from "../store/cluster/asks.ts";
import type { Lease } from "../store/leases.ts";
import type { TurnRow } from "../store/turns.ts";

/** What one server tells the others. It only says where to look, so whoever listens also looks each `round`. */
export type Signal =
  /** With the id of what has changed. `list` is for a change that lists of chats show. */
  | "chat"
  | "list"
  | "project"
  /** With the id of the node that is asked, or whose state has changed. */
  | "asks"
  | "node"
  /** With nothing. */
  | "unlocked"
  | "queue"
  | "rules"
  | "revoked"
  | "erased"
  | "unblocked"
  /** These two carry all there is to know, and are repeated for as long as they hold. */
  | "presence"
  | "cancel_import";

/** `round` comes with each renewal of the leases. `gap` comes when signals may have been lost, or work left half done. */
export type Topic = Signal | "round" | "gap";

/** The servers that share a database, as one of them sees it. There is none with SQLite. */
export interface Cluster {
  /** The id under which this server is a member now. */
  readonly nodeId: string;
  readonly isDraining: boolean;
  /** Null if another server holds the chat. That one is then asked to look at its queue. */
  takeLease(chatId: string): Promise<Lease | null>;
  /** Has whoever holds the chat stop its turn and close its agent for this cause, and waits for that. */
  seizeLease(chatId: string, cause: Reason): Promise<Lease>;
  /** Lets go of a chat, or hands it to a node that has asked for it. */
  release(lease: Lease, toNode?: string): Promise<void>;
  /** False leaves a turn to another server. */
  admits(turn: TurnRow): Promise<boolean>;
  /** Not async, so that turns that come at once cannot all count on the same seat. */
  hasRoomFor(turn: Pick<TurnRow, "model">): boolean;
  /** Reaches those of the chats that other servers hold. New settings are waited for. */
  ask(to: Addressee, ask: Ask): Promise<void>;
  /** Runs a job while no other server runs one of that name. */
  exclusively<T>(name: string, job: () => Promise<T>): Promise<T>;
  /** Tells the other servers. `announce` tells this one as well. */
  signal(signal: Signal, detail?: string): void;
  announce(signal: Signal, detail?: string): void;
  /** Returns the function that stops it. */
  listen(topics: readonly Topic[], listener: (detail: string) => unknown): () => void;
  /** Gives a listener that has the work done soon. It never overlaps itself, and calls meanwhile count as one. */
  chore(work: () => Promise<void>): () => void;
  /** Tells when another server may have changed a chat, also if the signal was lost, and again if it rejects. */
  watch(chatId: string, listener: () => unknown): () => void;
  /** Refuses a token that is not the one which the other servers have. */
  requireSameToken(issuer: string): Promise<void>;
  /** From now on it takes its share of the turns, and clears up after lost servers. */
  serve(url?: string): Promise<void>;
  drain(): Promise<void>;
  /** Throws a `Problem` while it is cut off from the others. */
  requireMember(): void;
  /** Call it once the workers are closed. */
  leave(): Promise<void>;
}
