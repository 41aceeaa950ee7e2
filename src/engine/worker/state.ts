import type { Reason } from "../../chat/reasons.ts";

export type Phase = "idle" | "running" | "exclusive" | "closed";

/**
 * What a turn does nothing but wait for. Before the `start` of an attempt, which an account's limit or a decision on trust
 * holds up, it needs no agent. Before a `retry` it keeps the one that it has. A turn that waits for a seat counts as running.
 */
export type Wait = "start" | "retry";

export interface AgentState {
  hasExited: boolean;
  /** The agent has started a turn of its own, which nobody follows yet. */
  hasNewTurn: boolean;
  /** Its subagents are at work in the background. */
  isWorking: boolean;
  keepsBinding: boolean;
}

export interface SlotState {
  agent: AgentState | "closing" | null;
  isPrewarmed: boolean;
  /** Work runs in the background, perhaps under no agent. */
  hasTasks: boolean;
  /** The chat has a place in the pool that other chats could use. */
  hasSpareSeat: boolean;
}

/** All that a worker holds in memory. */
export interface WorkerState extends SlotState {
  phase: Phase;
  waitsFor: Wait | null;
  hasJobs: boolean;
  /** Something has changed since the facts were read. */
  isNotified: boolean;
  wantsPrewarm: boolean;
  isShuttingDown: boolean;
}

/** What a worker has read from the store, and learnt from the coordinator. */
export interface Facts {
  isArchived: boolean;
  isBatch: boolean;
  /** The chat's folder is no longer its agent's, and perhaps only another server can see the new one. */
  hasLeftFolder: boolean;
  /** The project has changed since the prewarmed session started. */
  isPrewarmStale: boolean;
  isQueueHeld: boolean;
  /** The server is giving its chats up to the others. */
  isDraining: boolean;
  /** Says where the next queued turn is to run, if there is one. */
  next: "here" | "elsewhere" | null;
}

export type Action =
  | { kind: "close_agent"; cause: Reason }
  | { kind: "run_job" | "close_prewarmed" | "offer_seat" | "follow_agent" | "run_turn" | "prewarm" }
  | { kind: "sleep" | "retire" };

/**
 * Decides what an idle worker does next. The order of the tests is the order of precedence. There are no facts for a
 * chat that is erased, or that another server holds.
 */
export function decide(state: WorkerState, facts: Facts | null): Action {
  const agent = state.agent === "closing" ? null : state.agent;
  if (state.hasJobs) return { kind: "run_job" };
  const isLeft = !agent && state.hasTasks && (facts?.isArchived || facts?.isDraining || facts?.next === "elsewhere");
  if (isLeft || (state.isShuttingDown && (agent || state.isPrewarmed || state.hasTasks)))
    return { kind: "close_agent", cause: "session_shutdown" };

  const cause = agent && facts && whyClose(agent, facts);
  if (cause) return { kind: "close_agent", cause };
  if (state.isPrewarmed && facts?.isPrewarmStale) return { kind: "close_prewarmed" };
  // This comes before the chat's own next turn, so that a long queue does not starve the chats that wait for a seat.
  if (state.hasSpareSeat && !agent?.hasNewTurn) return { kind: "offer_seat" };
  if (!facts || state.isShuttingDown) return rest(state);

  if (agent?.hasNewTurn) return { kind: "follow_agent" };
  if (facts.isQueueHeld) return rest(state);
  if (facts.next === "here") return { kind: "run_turn" };
  // A worker with an empty slot retires, which frees the chat for another server.
  if (facts.next || facts.isDraining) return state.isPrewarmed ? { kind: "close_prewarmed" } : rest(state);
  return state.wantsPrewarm ? { kind: "prewarm" } : rest(state);
}

/** Whether closing the agent now would cut work short. */
export function usesAgent({ phase, waitsFor, agent }: Pick<WorkerState, "phase" | "waitsFor" | "agent">): boolean {
  return phase === "running" ? waitsFor !== "start" : agent !== "closing" && agent?.isWorking === true;
}

function whyClose(agent: AgentState, facts: Facts): Reason | null {
  if (agent.hasExited) return "query_failed";
  if (agent.hasNewTurn || agent.isWorking) return null;
  if (facts.isArchived || facts.isDraining) return "session_shutdown";
  if (facts.hasLeftFolder) return "folder_changed";
  if (!agent.keepsBinding) return "resume_mode_off";
  return facts.isBatch ? "batch_mode" : null;
}

function rest({ agent, isPrewarmed, hasTasks, isNotified }: WorkerState): Action {
  return { kind: agent || isPrewarmed || hasTasks || isNotified ? "sleep" : "retire" };
}
