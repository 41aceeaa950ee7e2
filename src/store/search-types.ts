import type { Database } from "./schema/tables.ts";

/** Words that must stand together. With `isPrefix`, the last may go on. */
export interface Phrase {
  words: string[];
  isPrefix: boolean;
}

export interface IdRange {
  lowest: number;
  highest: number;
}

/**
 * All of search that differs between the databases. The index knows no language: it is given words that are already
 * folded, and gives back the ids of documents.
 */
export interface SearchIndex {
  /**
   * These include triggers that fill the queue in the transaction of the change, so no way of adding a message can
   * forget to.
   */
  definitions: string[];
  /** Ids must rise: any other order makes SQLite write a segment for each step back. */
  add(db: Database, documents: readonly { id: number; words: string }[]): Promise<void>;
  /** Returns the documents in a range of ids that hold every phrase, highest first. */
  match(db: Database, phrases: readonly Phrase[], range: IdRange, limit: number): Promise<number[]>;
  /** The words of an erased document stay until the index is rewritten. Rewrites a piece, and says if more is left. */
  rewriteSome(db: Database, isFirst: boolean): Promise<boolean>;
}
