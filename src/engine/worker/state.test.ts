import { describe, expect, test } from "vitest";
import { decide, usesAgent } from "./state.ts";

const empty = {
  ...{ phase: "idle", agent: null, isPrewarmed: false, hasSpareSeat: false },
  ...{ hasJobs: false, isNotified: false, wantsPrewarm: false, isShuttingDown: false },
};
const calm = {
  ...{ isArchived: false, isBatch: false, hasLeftFolder: false, isPrewarmStale: false },
  ...{ isQueueHeld: false, isDraining: false, next: null },
};
const agent = (changes = {}) => ({
  agent: { hasExited: false, hasNewTurn: false, isWorking: false, keepsBinding: true, ...changes },
});
const queued = { next: "here" };

describe("an idle worker", () => {
  test.each([
    ["with nothing to do retires", {}, {}, "retire"],
    ["looks again if it was notified while it read", { isNotified: true }, {}, "sleep"],
    ["stays for its agent", agent(), {}, "sleep"],
    ["stays for an agent that is closing", { agent: "closing" }, {}, "sleep"],
    ["stays for a prewarmed session", { isPrewarmed: true }, {}, "sleep"],
    ["retires from a chat that is erased or held elsewhere", { wantsPrewarm: true }, null, "retire"],
    ["runs the next turn", {}, queued, "run_turn"],
    ["runs a job before the next turn", { hasJobs: true }, queued, "run_job"],
    ["runs a job that it accepted before a shutdown", { hasJobs: true, isShuttingDown: true }, null, "run_job"],
    ["starts no turn in a shutdown", { isShuttingDown: true }, queued, "retire"],
    [
      "closes its agent in a shutdown",
      { ...agent({ isWorking: true }), isShuttingDown: true },
      null,
      "session_shutdown",
    ],
    ["closes a prewarmed session in a shutdown", { isPrewarmed: true, isShuttingDown: true }, null, "session_shutdown"],
    ["closes an agent that has exited", agent({ hasExited: true, isWorking: true }), queued, "query_failed"],
    ["closes the agent of an archived chat", agent(), { isArchived: true }, "session_shutdown"],
    ["closes its agent when the server drains", agent(), { isDraining: true }, "session_shutdown"],
    ["closes an agent whose folder the chat has left", agent(), { hasLeftFolder: true }, "folder_changed"],
    ["closes an agent that keeps no binding", agent({ keepsBinding: false }), { isBatch: true }, "resume_mode_off"],
    [
      "closes its agent in batch mode, before the pool can",
      { ...agent(), hasSpareSeat: true },
      { isBatch: true },
      "batch_mode",
    ],
    ["keeps an agent whose subagents work", agent({ isWorking: true }), { isBatch: true, isArchived: true }, "sleep"],
    ["offers its seat before its own next turn", { ...agent(), hasSpareSeat: true }, queued, "offer_seat"],
    [
      "follows a turn that the agent started",
      { ...agent({ hasNewTurn: true }), hasSpareSeat: true },
      queued,
      "follow_agent",
    ],
    ["follows such a turn while the queue is held", agent({ hasNewTurn: true }), { isQueueHeld: true }, "follow_agent"],
    ["starts nothing while the queue is held", { wantsPrewarm: true }, { ...queued, isQueueHeld: true }, "retire"],
    ["leaves a turn to another server", { wantsPrewarm: true }, { next: "elsewhere" }, "retire"],
    ["frees the chat for that server", { isPrewarmed: true }, { next: "elsewhere" }, "close_prewarmed"],
    [
      "closes a prewarmed session when the server drains",
      { isPrewarmed: true },
      { isDraining: true },
      "close_prewarmed",
    ],
    ["closes a stale prewarmed session", { isPrewarmed: true }, { ...queued, isPrewarmStale: true }, "close_prewarmed"],
    ["prewarms when it has nothing else to do", { wantsPrewarm: true }, {}, "prewarm"],
    ["prefers a turn to prewarming", { wantsPrewarm: true }, queued, "run_turn"],
  ])("%s", (_, state, facts, expected) => {
    const action = decide({ ...empty, ...state }, facts && { ...calm, ...facts });
    expect(action.cause ?? action.kind).toBe(expected);
  });
});

test.each([
  ["running", null, null, true],
  ["running", "retry", null, true],
  ["running", "start", agent({ isWorking: true }).agent, false],
  ["idle", null, agent().agent, false],
  ["idle", null, agent({ isWorking: true }).agent, true],
  ["exclusive", null, "closing", false],
])("a worker that is %s, waits for %s and has the agent %j uses it: %s", (phase, waitsFor, agent, expected) => {
  expect(usesAgent({ phase, waitsFor, agent })).toBe(expected);
});
