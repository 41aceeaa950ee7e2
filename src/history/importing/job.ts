import type { Core } from "../../engine/core.ts";

/** What each step of one import works with. */
export interface Job {
  core: Core;
  importId: string;
  dataFolder: string;
  /** Awaited between pieces of work. It throws once the import is cancelled. */
  pace(): Promise<void>;
}
