import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Binding, BoundSession, SessionSetup } from "../chat/binding.ts";
import type { Kind, Reason } from "../chat/reasons.ts";
import { type PlanInput, plan } from "./planner.ts";

const setup: SessionSetup = {
  model: "claude/one",
  account: "work",
  configFolder: null,
  folder: "/project",
  server: "here",
  thinking: "default",
  instructionsDigest: "i",
  toolsDigest: "t",
  optionsDigest: "o",
};

/** A difference from a chat whose live process is level with the log. */
interface Change extends Partial<Omit<PlanInput, "binding" | "wanted">> {
  binding?: Partial<Binding> | null;
  session?: Partial<BoundSession>;
}

function planInputOf(...changes: Change[]): PlanInput {
  const { binding, session: _, ...rest }: Change = Object.assign({}, ...changes);
  const held = { ...setup, sessionId: "s", confirmed: true, headId: "h", transcriptHash: "" };
  const session: BoundSession = Object.assign(held, ...changes.map((change) => change.session));
  const causes = { branchCause: null, awayCause: null, closeCause: null };
  const bound: Binding = Object.assign(
    { session, account: "work", ...causes },
    ...changes.map((change) => change.binding),
  );
  const level = { rejected: null, continuity: true, hasHistory: true, chatCause: null, hasOtherBindings: false };
  const live = { switchesModel: true };
  return { ...level, transcript: "intact", live, ...rest, binding: binding === null ? null : bound, wanted: setup };
}

type Planned = `${Kind} ${Reason}`;

function planned(...changes: Change[]): Planned {
  const { kind, reason } = plan(planInputOf(...changes));
  return `${kind} ${reason}`;
}

const closed = (closeCause: Reason | null): Change => ({ live: null, binding: { closeCause } });
const unbound: Change = { binding: null, live: null };

const beforeBindings: [Planned, Change][] = [
  ["flatten rebuild_rejected", { rejected: "rebuild" }],
  ["rebuild resume_initialization_failed", { rejected: "resume" }],
  ["disabled resume_mode_off", { continuity: false }],
];

/** The rows of the decision in their order, for a chat with a binding and for one without. */
const ladders: Record<string, [Planned, Change][]> = {
  "with a binding": [
    ...beforeBindings,
    ["fork branch_diverged", { binding: { branchCause: "branch_diverged" } }],
    ["bootstrap new_chat", { hasHistory: false }],
    ["rebuild session_unconfirmed", { session: { confirmed: false } }],
    ["rebuild account_changed", { session: { configFolder: "/signed-in" } }],
    ["rebuild folder_changed", { session: { folder: "/moved" } }],
    ["rebuild server_changed", { transcript: "missing", session: { server: "there" } }],
    ["rebuild transcript_missing", { transcript: "missing", session: { server: "here" } }],
    ["rebuild transcript_diverged", { transcript: "diverged" }],
    ["reattach account_changed", { session: { account: "home" } }],
    ["reattach model_selected", { binding: { awayCause: "model_selected" } }],
    ["reattach server_changed", { session: { server: "there" } }],
    ["reattach system_prompt_changed", { session: { instructionsDigest: "old" } }],
    ["reattach toolset_changed", { session: { toolsDigest: "old" } }],
    ["reattach thinking_level_selected", { session: { thinking: "high" } }],
    ["reattach options_changed", { session: { optionsDigest: "old" } }],
    ["delta model_changed", { session: { model: "claude/two" }, live: { switchesModel: true } }],
    ["delta prefix_matched", { live: { switchesModel: true } }],
    ["reattach idle_ttl", closed("idle_ttl")],
    ["reattach server_restarted", closed(null)],
  ],
  "without a binding": [
    ...beforeBindings,
    ["fork tainted_fork", { chatCause: "tainted_fork" }],
    ["bootstrap new_chat", { hasHistory: false }],
    ["rebuild imported", { chatCause: "imported" }],
    ["rebuild resume_mode_off", { chatCause: "resume_mode_off" }],
    ["rebuild model_selected", { hasOtherBindings: true }],
    ["rebuild registry_miss", unbound],
  ],
};

describe.each(Object.entries(ladders))("a chat %s", (name, rows) => {
  const base = name === "with a binding" ? {} : unbound;
  test.each(rows.map(([expected, change], at) => ({ expected, change, at })))(
    "plans $expected, whatever later rows also hold",
    ({ expected, change, at }) => {
      const later = rows.slice(at + 1).map(([, other]) => other);
      expect(planned(base, change)).toBe(expected);
      for (const other of later) expect(planned(base, other, change)).toBe(expected);
      expect(planned(base, ...later.toReversed(), change)).toBe(expected);
    },
  );
});

const hostEdit = (branchCause: Reason): Change => ({ binding: { branchCause } });
const optionsChanged: Change = { session: { optionsDigest: "old" } };
const otherModel: Change = { session: { model: "claude/two" } };

test.each<[string, Planned, ...Change[]]>([
  [
    "a model change that the process cannot take",
    "reattach model_changed",
    otherModel,
    { live: { switchesModel: false } },
  ],
  ["a model change after a restart", "reattach model_changed", otherModel, closed("session_shutdown")],
  ["a clean restart", "reattach session_shutdown", closed("session_shutdown")],
  ["a restart after kill -9", "reattach server_restarted", closed(null)],
  [
    "a transcript deleted after a clean shutdown",
    "rebuild transcript_missing",
    { transcript: "missing" },
    closed("session_shutdown"),
  ],
  [
    "a transcript deleted while options changed",
    "rebuild transcript_missing",
    { transcript: "missing" },
    optionsChanged,
  ],
  ["a host's compaction", "fork tainted_compaction", hostEdit("tainted_compaction")],
  ["a host's compaction before a restart", "fork tainted_compaction", hostEdit("tainted_compaction"), closed(null)],
  ["a compaction that the host cancelled", "delta prefix_matched"],
  ["a host's history with no record", "rebuild registry_miss", unbound],
  ["a host's history with a recorded cause", "fork tainted_compaction", unbound, { chatCause: "tainted_compaction" }],
  ["a host that dropped its last turns", "fork history_rolled_back", hostEdit("history_rolled_back")],
  [
    "a host's edit together with new options",
    "fork sent_stream_diverged",
    hostEdit("sent_stream_diverged"),
    optionsChanged,
  ],
  [
    "a host's edit of the first message",
    "fork sent_stream_diverged",
    hostEdit("sent_stream_diverged"),
    { hasHistory: false },
  ],
  ["a host that rewrote a reply", "fork assistant_rewritten", hostEdit("assistant_rewritten")],
  ["a host's change that no digest covers, such as timings or a message with no blocks", "delta prefix_matched"],
  ["a host that lost a blank message", "fork sent_stream_diverged", hostEdit("sent_stream_diverged")],
  ["an imported chat", "rebuild imported", unbound, { chatCause: "imported" }],
  [
    "an imported chat that was refused",
    "flatten rebuild_rejected",
    unbound,
    { chatCause: "imported", rejected: "rebuild" },
  ],
  ["the turn queued behind a crash", "reattach tainted_abort", closed("tainted_abort")],
  [
    "a takeover by a server with its own disk",
    "rebuild server_changed",
    { transcript: "missing", session: { server: "there" } },
    closed(null),
  ],
  ["a takeover on a shared disk", "reattach server_changed", { session: { server: "there" } }, closed(null)],
  [
    "a return from another provider after a rewind",
    "fork branch_diverged",
    { binding: { branchCause: "branch_diverged", awayCause: "model_selected" } },
  ],
  ["a fork's first use of a runtime", "fork tainted_fork", { binding: { session: null, branchCause: "tainted_fork" } }],
  ["a corrupt binding", "rebuild transcript_diverged", { binding: { session: "corrupt" } }],
])("%s is %s", (_, expected, ...changes) => {
  expect(planned(...changes)).toBe(expected);
});

test("registry_miss is planned only where no record ever existed", () => {
  const changes = Object.values(ladders).flatMap((rows) => rows.map(([, change]) => change));
  const damaged: Change[] = [{ binding: { session: "corrupt" } }, { binding: { session: null } }];
  let misses = 0;
  const property = fc.property(fc.shuffledSubarray([...changes, ...damaged], { maxLength: 4 }), (chosen) => {
    const input = planInputOf(...chosen);
    if (plan(input).reason !== "registry_miss") return;
    misses += 1;
    expect(input).toMatchObject({ chatCause: null, hasOtherBindings: false, hasHistory: true });
    expect(input.binding?.session ?? null).toBeNull();
    expect(input.binding?.branchCause ?? null).toBeNull();
  });
  fc.assert(property, { seed: 3, numRuns: 5000 });
  expect(misses).toBeGreaterThan(0);
});
