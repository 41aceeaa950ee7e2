import type { Binding, BoundSession, SessionSetup } from "../chat/binding.ts";
import type { Kind, Reason } from "../chat/reasons.ts";

export type TranscriptState = "intact" | "missing" | "diverged";

/** A plan depends on these facts alone. Each takes only a few rows to read. */
export interface PlanInput {
  /** This names what was refused earlier in this turn. */
  rejected: "rebuild" | "resume" | null;
  continuity: boolean;
  hasHistory: boolean;
  /** The chat holds this cause while it has no binding to hold it. */
  chatCause: Reason | null;
  binding: Binding | null;
  hasOtherBindings: boolean;
  transcript: TranscriptState;
  live: { switchesModel: boolean } | null;
  wanted: SessionSetup;
}

export interface Plan {
  kind: Kind;
  reason: Reason;
}

/** Decides how an attempt continues its chat. The order of the tests is the order of precedence. */
export function plan(input: PlanInput): Plan {
  const { rejected, binding, chatCause } = input;
  if (rejected === "rebuild") return { kind: "flatten", reason: "rebuild_rejected" };
  if (rejected === "resume") return rebuild("resume_initialization_failed");
  if (!input.continuity) return { kind: "disabled", reason: "resume_mode_off" };

  const explainsNoBinding = chatCause === "imported" || chatCause === "resume_mode_off";
  const neverConfirmed = chatCause === "session_unconfirmed";
  const branchCause = binding?.branchCause ?? (explainsNoBinding || neverConfirmed ? null : chatCause);
  if (branchCause) return { kind: "fork", reason: branchCause };
  if (!input.hasHistory) return { kind: "bootstrap", reason: "new_chat" };

  if (!binding?.session) {
    if (explainsNoBinding) return rebuild(chatCause);
    if (input.hasOtherBindings) return rebuild("model_selected");
    return rebuild(neverConfirmed ? chatCause : "registry_miss");
  }
  if (binding.session === "corrupt") return rebuild("transcript_diverged");

  const unusable = whyTranscriptIsUnusable(binding.session, input);
  if (unusable) return rebuild(unusable);
  const outdated = whySessionIsOutdated(binding.session, binding.awayCause, input.wanted);
  if (outdated) return reattach(outdated);

  if (binding.session.model !== input.wanted.model) {
    return { kind: input.live?.switchesModel ? "delta" : "reattach", reason: "model_changed" };
  }
  if (input.live) return { kind: "delta", reason: "prefix_matched" };
  // Every orderly close records a cause, so only the server's death leaves none.
  return reattach(binding.closeCause ?? "server_restarted");
}

function whyTranscriptIsUnusable(bound: BoundSession, { wanted, transcript }: PlanInput): Reason | null {
  if (!bound.confirmed) return "session_unconfirmed";
  if (bound.configFolder !== wanted.configFolder) return "account_changed";
  if (bound.folder !== wanted.folder) return "folder_changed";
  if (transcript === "missing") return bound.server === wanted.server ? "transcript_missing" : "server_changed";
  return transcript === "diverged" ? "transcript_diverged" : null;
}

function whySessionIsOutdated(bound: BoundSession, awayCause: Reason | null, wanted: SessionSetup): Reason | null {
  if (bound.account !== wanted.account) return "account_changed";
  if (awayCause) return awayCause;
  if (bound.server !== wanted.server) return "server_changed";
  if (bound.instructionsDigest !== wanted.instructionsDigest) return "system_prompt_changed";
  if (bound.toolsDigest !== wanted.toolsDigest) return "toolset_changed";
  if (bound.thinking !== wanted.thinking) return "thinking_level_selected";
  return bound.optionsDigest === wanted.optionsDigest ? null : "options_changed";
}

const rebuild = (reason: Reason): Plan => ({ kind: "rebuild", reason });
const reattach = (reason: Reason): Plan => ({ kind: "reattach", reason });
