import type { Damage } from "../../chat/import.ts";
import type { Fields } from "./fields.ts";
import type { Session } from "./format.ts";

/** One of the ways in which opencode keeps sessions. Each gives them in the shape that `opencode export` prints. */
export interface SessionStore {
  /** Gives null for a file that is not opencode's. */
  list(path: string): Promise<ListedSession[] | null>;
  /** The messages can be read until `take` has returned. */
  read(
    session: Session,
    take: (info: Fields, messages: AsyncIterable<StoredMessage> | StoredMessage[]) => Promise<void>,
    damage: Damage[],
  ): Promise<void>;
}

export interface ListedSession extends Pick<Session, "hasMessages" | "row"> {
  info: Fields;
  /** A subagent's first prompt. */
  prompt?: string;
}

export interface StoredMessage {
  info: Fields;
  parts: Fields[];
}
