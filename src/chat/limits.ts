const KIB = 1024;
const MIB = 1024 * KIB;
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

/** Every size, count and timeout, each with its reason. */
export const limits = {
  /** Room for the largest prompt when JSON escapes swell it. */
  bodyBytes: 16 * MIB,
  /** About a million tokens: no model reads a longer prompt. */
  promptChars: 4_000_000,
  /** Names, titles and keys are labels, and appear in lists. */
  labelChars: 200,
  /** A title made from a first prompt fits one line of a sidebar. */
  derivedTitleChars: 60,
  /** Instructions are sent with every request, and passed to a process at its start. */
  instructionsChars: 100_000,
  /** A queue this deep is a script gone wrong. */
  queuedTurnsPerChat: 1000,
  pageItems: 200,
  defaultPageItems: 50,
  /** A longer wait is cut to this; the caller asks again. */
  longPollSeconds: 600,

  /** An agent process takes about 137 MB, and the commands that it runs take more. */
  processes: 32,
  memoryPerProcessBytes: 300 * MIB,
  idleProcessMs: 30 * MINUTE,
  /** A model that has said nothing by now is tried once more. */
  firstEventMs: 90 * SECOND,
  /** A stop that takes longer closes the process. */
  stopGraceMs: SECOND,
  /** Output held back until it names the prompt that it answers. */
  heldEvents: 64,
  heldBytes: 256 * KIB,
  /** A crash loses at most this much of the text being streamed. */
  draftSaveMs: 250,

  /** Tries of a request that met an overload or a lost connection, and the pause before the second. */
  transientTries: 3,
  transientPauseMs: 500,
  /** An account's block when the API names no wait. It doubles for each block in a row. */
  firstBlockMs: MINUTE,
  longestBlockMs: 48 * HOUR,

  /** How long Anthropic keeps an unread cache entry, and how many blocks back it looks for one. */
  cacheLifeMs: 5 * MINUTE,
  cacheLookbackBlocks: 20,
  /** Low on purpose: an estimate that errs should call a history too long, not too short. */
  bytesPerToken: 3,

  /** Events waiting for one slow client. Past this it is dropped, and resumes from the store. */
  eventBacklog: 10_000,
  /** Keeps proxies from closing a quiet event stream. */
  keepAliveMs: 20 * SECOND,
} as const;
