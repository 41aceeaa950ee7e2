/**
 * The faults that plant.ts plants. Each has the seed at which the search starts, and then for each of its edits a file,
 * a text in that file, and what takes its place. A name that begins with a feature is sought only in seeds with it.
 */
export const faults = {
  "A project has one current session, which its chats share": [
    2,
    "src/engine/worker/attempt.ts",
    "prewarmed?.bound ?? sessionFor(plan, { ...input, binding })",
    "{ ...sessionFor(plan, input), sessionId: context.project.id }",
  ],
  "A rewind's cause is kept only in memory": [
    41,
    "src/store/bindings.ts",
    "export async function recordBranchCause(db: Database, chatId: string, cause: Reason): Promise<void> {",
    `export async function recordBranchCause(db: Database, chatId: string, cause: Reason): Promise<void> {
      (globalThis.causes ??= new Set()).add(chatId);`,
    "src/cluster/single-node.ts",
    "serve: done,",
    `serve: done, async start() { await store.write(interruptRunningTurns, { installation: true });
      for (const chatId of globalThis.causes ?? [])
        await store.db.updateTable("bindings").set({ branchCause: null }).where("chatId", "=", chatId).execute(); },`,
  ],
  "A turn that waited over a restart sends its prompt again": [
    88,
    "src/engine/worker/progress.ts",
    "this.goesOn = turn.firstTokenMs !== null;",
    "this.goesOn = false;",
  ],
  "A resend is not known by its key": [1, "src/engine/api/send.ts", "if (!receipt) return null;", "return null;"],
  "A turn that a crash cut runs again": [
    11,
    "src/store/log.ts",
    "    const drafts = ",
    `    await db.updateTable("turns").set({ status: "queued" }).where("id", "=", turn.id).execute();
    if (turn) continue;
    const drafts = `,
  ],
  "Another provider's turns are not handed to the session": [
    9,
    "src/engine/worker/plan.ts",
    '=== held.headId ? "held" : "log";',
    '? "held" : "log";',
  ],
  "An event is published before its commit": [
    17,
    "src/store/store.ts",
    "          emitted.push([chatId, { ...event, id: await appendEvent(inner, chatId, event) }]);",
    "          publish(chatId, { ...event, id: await appendEvent(inner, chatId, event) });",
  ],
  "A clean shutdown is reported as an eviction": [
    117,
    "src/engine/worker/state.ts",
    'cause: "session_shutdown"',
    'cause: "idle_ttl"',
  ],
  "steering: a prompt that came too late is dropped": [
    11,
    "src/store/log.ts",
    "await requeueUntakenPrompts(transaction, row);",
    "",
  ],
  "steering: the running agent is not offered the prompt": [
    1,
    "src/engine/worker/run.ts",
    "this.onSteer?.(prompt);",
    "",
  ],
  "approvals: a crash leaves a request pending": [
    37,
    "src/store/log.ts",
    "await withdrawApprovals(transaction, chatId);",
    "",
  ],
  "approvals: a denial reaches the agent as an approval": [
    25,
    "src/prompts/approvals.ts",
    "if (answer) return answer;",
    'if (answer) return { ...answer, decision: "allow" };',
  ],
  "prepare: the agent is used although the chat has changed": [
    147,
    "src/engine/worker/prewarm.ts",
    "isSame && (await",
    "(await",
  ],
  "prepare: an unused agent leaves its transcript": [
    14,
    "src/engine/worker/prewarm.ts",
    "if (bound.confirmed) return;",
    "return;",
  ],
  "eviction: a full pool closes nobody": [3, "src/runtimes/pool.ts", "this.isFull ?", "false ?"],
  "background: the pool evicts an agent whose subagents are at work": [
    230,
    "src/engine/worker/slot.ts",
    "else if (!this.background.busy)",
    "else",
    "src/engine/worker/slot.ts",
    " && !agent?.background.busy",
    "",
  ],
  "background: an agent's own turn is not recorded": [
    10,
    "src/engine/worker/agent.ts",
    "if (open || this.closed.signal.aborted) return;",
    "return;",
  ],
  "moves: the agent stays in the old folder": [
    73,
    "src/continuity/planner.ts",
    'if (bound.folder !== wanted.folder) return "folder_changed";',
    "",
  ],
  "terminal: the queue goes on meanwhile": [
    20,
    "src/projects/terminal/terminals.ts",
    "return this.lent.has(chatId);",
    "return false;",
  ],
  "terminal: a prompt that was typed there is lost": [
    20,
    "src/projects/terminal/join.ts",
    "addToLog(transaction, turn, entries)",
    "addToLog(transaction, turn, entries.slice(1))",
  ],
  "hosts: what the host has dropped stays in the log": [
    5,
    "src/library/host/begin-turn.ts",
    "if (cutsTail || open) await",
    "if (open) await",
  ],
  "hosts: an agent that waits for its host keeps its seat for good": [
    8,
    "src/library/host/open-turns.ts",
    "hosted.rest()",
    "{}",
  ],
  "queue: a turn starts while it is being edited": [
    13,
    "src/engine/api/turns.ts",
    "changeQueuedTurn(deps, id, { editingUntil });",
    "changeQueuedTurn(deps, id, { editingUntil: null });",
  ],
  "permissions: narrower ones wait for the next turn": [
    2,
    "src/engine/worker/workers.ts",
    "=> worker.applySettings()",
    "=> worker",
  ],
  "followed: a prompt is sent before its file is read": [
    8,
    "src/history/following/follower.ts",
    "if (rows.length === 0) return send();",
    "return send();",
  ],
  "followed: an erased chat comes back when its file grows": [
    6,
    "src/history/following/followed-files.ts",
    "if (isErased || isHosted",
    "if (isHosted",
    "src/history/following/followed-files.ts",
    "(await isErasedSource(this.db, source.identity))",
    "false",
  ],
  "followed: after a failed write, nobody hears that a chat has gone quiet": [
    66,
    "src/history/following/running-marks.ts",
    "this.clearAt(Date.now() + limits.followedRetryMs);",
    "",
  ],
};
