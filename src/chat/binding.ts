import { z } from "zod";
import type { Reason } from "./reasons.ts";

/** What a session was started with. A difference from the next turn's is a reason not to go on as before. */
const SessionSetup = z.object({
  model: z.string(),
  account: z.string().nullable(),
  configFolder: z.string().nullable(),
  folder: z.string(),
  server: z.string(),
  thinking: z.string(),
  instructionsDigest: z.string(),
  toolsDigest: z.string(),
  optionsDigest: z.string(),
});
export type SessionSetup = z.infer<typeof SessionSetup>;

export const BoundSession = SessionSetup.extend({
  sessionId: z.uuid(),
  /** Whether the runtime has named this id itself. An id that it never confirmed is never resumed. */
  confirmed: z.boolean(),
  /** The last entry that the session holds. It is null during a turn, and after one that did not end cleanly. */
  headId: z.string().nullable(),
  /** The runtime's fingerprint of its transcript up to there, to check the file without reading the log. */
  transcriptHash: z.string(),
});
export type BoundSession = z.infer<typeof BoundSession>;

/** Ties one chat to one runtime. Each cause is stored in the transaction of the change behind it. */
export interface Binding {
  /** It is null in a fork that has not used this runtime yet. */
  session: BoundSession | "corrupt" | null;
  /** The account that holds the provider's cache of this history. */
  account: string | null;
  /** Why the head left the session's branch. */
  branchCause: Reason | null;
  /** Who answered since. */
  awayCause: Reason | null;
  /** Why the process is gone. */
  closeCause: Reason | null;
}

export function sessionOf(binding: Binding | null): BoundSession | null {
  return !binding || binding.session === "corrupt" ? null : binding.session;
}
