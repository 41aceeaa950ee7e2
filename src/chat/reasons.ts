/** How a turn continued. */
export const kinds = {
  bootstrap: "A new session got the prompt alone.",
  delta: "The live process held the history and got only the new message.",
  reattach: "A new process resumed the same transcript.",
  fork: "The new branch was written from the log and resumed.",
  rebuild: "The transcript was written from the log and resumed.",
  flatten: "A new session got the history as prose, so all of it was sent again.",
  disabled: "A throwaway session was written from the log.",
} as const;
export type Kind = keyof typeof kinds;

export interface Explanation {
  cause: string;
  remedy?: string;
}

const explanations = {
  new_chat: { cause: "This is the chat's first turn." },
  prefix_matched: { cause: "The running agent already held the whole history." },
  registry_miss: { cause: "The history came from a host, and no session was ever recorded for it." },
  imported: { cause: "The chat was imported, and this is its first turn here." },
  idle_ttl: {
    cause: "The agent was closed after a long time idle.",
    remedy: "Raise pool.idleSeconds in config.json to keep it longer.",
  },
  capacity: {
    cause: "The agent was closed to make room for another chat.",
    remedy: "Raise pool.maxProcesses in config.json if the machine has the memory.",
  },
  batch_mode: {
    cause: "Batch mode closes the agent after every turn.",
    remedy: "Set the project's drive mode to session for faster starts.",
  },
  session_shutdown: {
    cause:
      "The agent was closed with the server, by its host, or when the chat was archived, deleted or opened in a terminal.",
  },
  server_restarted: { cause: "The server was killed, crashed or lost its database since the last turn." },
  server_changed: { cause: "Another server ran this chat's last turn." },
  model_selected: { cause: "The turns before this one went to another provider." },
  model_changed: { cause: "Another model of the same provider was chosen." },
  cache_mark_moved: { cause: "The agent was started again, since only then could the provider find its cache." },
  account_changed: { cause: "The chat moved to another account." },
  folder_changed: { cause: "The chat's working folder changed." },
  system_prompt_changed: { cause: "The project's instructions, or the host's system prompt, changed." },
  toolset_changed: { cause: "The tools offered to the agent changed." },
  thinking_level_selected: { cause: "The thinking level changed." },
  options_changed: { cause: "The runtime was upgraded, or its key or one of its options changed." },
  branch_diverged: { cause: "The chat was rewound to another point." },
  tainted_fork: { cause: "This chat was forked from another." },
  tainted_compaction: { cause: "The oldest part of the history was replaced by a summary." },
  history_rolled_back: { cause: "The host dropped its last messages." },
  sent_stream_diverged: { cause: "The host changed a message that had been sent." },
  assistant_rewritten: { cause: "The host changed one of the model's replies." },
  host_steered: {
    cause: "The host sent a prompt along with its tools' results, which the waiting agent cannot take in.",
  },
  transcript_missing: { cause: "The runtime's transcript was gone." },
  transcript_diverged: { cause: "The runtime's transcript was unreadable, or disagreed with the chat's log." },
  session_unconfirmed: {
    cause: "No session was confirmed for the earlier turns: their process ended too soon, or never started.",
  },
  resume_initialization_failed: { cause: "The runtime's transcript was refused when it was resumed." },
  rebuild_rejected: {
    cause: "Even a transcript rebuilt from the log was refused.",
    remedy: "Nothing is lost, and later turns are cached again. Please report it, with the server's log.",
  },
  resume_initialization_aborted: { cause: "The last turn was stopped while the agent was starting." },
  abort_timeout: { cause: "The last turn did not stop in time, so its agent was closed." },
  tainted_abort: { cause: "The last turn was cut short." },
  query_failed: { cause: "A request failed, or the agent's process died." },
  turn_attribution_failed: { cause: "The agent's last output matched no prompt of this chat, so it was closed." },
  timeout_retry: { cause: "The model did not answer in time, so the agent was started again." },
  resume_mode_off: {
    cause: "Continuity is switched off, or was until this turn.",
    remedy: "Keep it on in the chat's or the project's settings for faster starts.",
  },
  other: {
    cause: "A newer version of Throughline recorded a cause that this one does not know.",
    remedy: "Upgrade Throughline.",
  },
} satisfies Record<string, Explanation>;

export type Reason = keyof typeof explanations;

/** Why a turn continued as it did. The list is closed: error text is mapped onto it, never passed through. */
export const reasons: Record<Reason, Explanation> = explanations;

/** Such a turn's kind and reason are only its plan. */
export const notStarted: Explanation = {
  cause: "The turn ended before it was given to an agent, so nothing was sent.",
};

export function toReason(stored: string): Reason {
  return Object.hasOwn(reasons, stored) ? (stored as Reason) : "other";
}

/** Why the provider's cache did not serve a history. Only `flattened` is a failure of continuity. */
export const cacheMisses = {
  other_model: "This model had not seen the history, and each model has a cache of its own.",
  other_account: "This account had not seen the history, and each account has a cache of its own.",
  expired: "The provider's cache had expired since the last turn.",
  lookback: "More blocks were added than the provider looks back over for a cached prefix.",
  summarised: "The history was summarised or cleared, so its start is new.",
  settings: "Changing the tools or the thinking level empties the provider's cache.",
  first_image: "The first image in a chat empties Claude's cache of its messages. Later images do not.",
  flattened: "The history was sent as prose, which the cache had not seen.",
  unexplained: "The provider did not serve the history from its cache, for no cause that is known here.",
} as const;
export type CacheMiss = keyof typeof cacheMisses;
