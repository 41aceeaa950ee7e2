import { randomUUID } from "node:crypto";
import type { Core } from "../../engine/core.ts";

/** What each step of one import works with. */
export interface Job {
  core: Core;
  importId: string;
  dataFolder: string;
  /** Awaited between pieces of work. It throws once the import is cancelled. */
  pace(): Promise<void>;
  /** For an entry or a turn. */
  newId(): string;
}

/** Ids that rise from a common start stand together in an index, so a write touches few of its pages. */
export function risingIds(): Job["newId"] {
  const start = randomUUID().slice(0, 24);
  let count = 0;
  return () => start + (count++).toString(16).padStart(12, "0");
}
