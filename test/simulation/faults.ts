/**
 * The faults that plant.ts plants. Each has the seed at which the search starts, and then for each of its edits a file,
 * a text in that file, and what takes its place.
 */
export const faults = {
  "A project has one current session, which its chats share": [
    1,
    "src/engine/attempt.ts",
    "standby?.bound ?? sessionFor(plan, { ...input, binding })",
    "{ ...sessionFor(plan, input), sessionId: venue.context.project.id }",
  ],
  "A rewind's cause is kept only in memory": [
    1,
    "src/store/bindings.ts",
    "export async function recordBranchCause(db: Database, chatId: string, cause: Reason): Promise<void> {",
    `export async function recordBranchCause(db: Database, chatId: string, cause: Reason): Promise<void> {
      (globalThis.causes ??= new Set()).add(chatId);`,
    "src/engine/core.ts",
    "else await services.store.write(interruptRunningTurns);",
    `else await services.store.write(interruptRunningTurns);
      for (const chatId of globalThis.causes ?? [])
        await services.store.db.updateTable("bindings").set({ branchCause: null }).where("chatId", "=", chatId).execute();`,
  ],
  "A resend is not known by its key": [1, "src/engine/send.ts", "if (!receipt) return null;", "return null;"],
  "A turn that a crash cut runs again": [
    1,
    "src/engine/recover.ts",
    "    const drafts = ",
    `    await db.updateTable("turns").set({ status: "queued" }).where("id", "=", turn.id).execute();
    if (turn) continue;
    const drafts = `,
  ],
  "Another provider's turns are not handed to the session": [
    1,
    "src/engine/drive.ts",
    '=== held.headId ? "held" : "log";',
    '? "held" : "log";',
  ],
  "An event is published before its commit": [
    1,
    "src/store/store.ts",
    "          emitted.push([chatId, { ...event, id: await appendEvent(inner, chatId, event) }]);",
    "          publish(chatId, { ...event, id: await appendEvent(inner, chatId, event) });",
  ],
  "A clean shutdown is reported as an eviction": [
    1,
    "src/engine/worker.ts",
    'closeAgent("session_shutdown")',
    'closeAgent("idle_ttl")',
  ],
  "Steering: a prompt that came too late is dropped": [
    1,
    "src/engine/log.ts",
    "await requeueUntakenPrompts(transaction, row);",
    "",
  ],
  "Steering: the running agent is not offered the prompt": [
    1,
    "src/engine/run.ts",
    "this.slot.agent?.steer(prompt);",
    "",
  ],
  "Approvals: a crash leaves a request pending": [
    1,
    "src/engine/recover.ts",
    "await withdrawApprovals(transaction, chatId);",
    "",
  ],
  "Approvals: a denial reaches the agent as an approval": [
    1,
    "src/engine/approvals.ts",
    "if (answer) return answer;",
    'if (answer) return { ...answer, decision: "allow" };',
  ],
  "Starting ahead: the agent is used although the chat has changed": [
    1,
    "src/engine/forecast.ts",
    "isSame && (await",
    "(await",
  ],
  "Starting ahead: an unused agent leaves its transcript": [
    1,
    "src/engine/standby.ts",
    "if (this.bound.confirmed) return;",
    "return;",
  ],
  "Eviction: a full pool closes nobody": [1, "src/engine/pool.ts", "isFull && longestIdle ?", "false ?"],
  "Eviction: an agent whose subagents are at work counts as idle": [
    1,
    "src/engine/agent-slot.ts",
    "else if (!this.agent.background.busy)",
    "else",
  ],
  "Waking: an agent's own turn is not recorded": [
    1,
    "src/engine/agent.ts",
    "if (listener || this.closed.signal.aborted) return;",
    "return;",
  ],
  "Moves: the agent stays in the old folder": [
    1,
    "src/continuity/planner.ts",
    'if (bound.folder !== wanted.folder) return "folder_changed";',
    "",
  ],
  "Terminal: the queue goes on meanwhile": [
    1,
    "src/projects/terminal/terminals.ts",
    "return this.lent.has(chatId);",
    "return false;",
  ],
  "Terminal: a prompt that was typed there is lost": [
    1,
    "src/projects/terminal/join.ts",
    "addToLog(transaction, turn, entries)",
    "addToLog(transaction, turn, entries.slice(1))",
  ],
  "Hosts: what the host has dropped stays in the log": [
    1,
    "src/library/host/begin-turn.ts",
    "if (cutsTail || open) await",
    "if (open) await",
  ],
  "Hosts: an agent that waits for its host keeps its seat for good": [
    1,
    "src/library/host/open-turns.ts",
    "hosted.rest()",
    "{}",
  ],
  "Queue: a turn starts while it is being edited": [
    1,
    "src/engine/queue.ts",
    "changeQueuedTurn(core, id, { editingUntil });",
    "changeQueuedTurn(core, id, {});",
  ],
  "Permissions: narrower ones wait for the next turn": [1, "src/engine/workers.ts", "worker.applySettings()", "worker"],
};
