// Shows that the simulation can fail: each fault is planted in a copy of the source, and must be caught.
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const faults = {
  "A project has one current session, which its chats share": [
    "src/engine/attempt.ts",
    "standby?.bound ?? sessionFor(plan, { ...input, binding })",
    "{ ...sessionFor(plan, input), sessionId: venue.context.project.id }",
  ],
  "A rewind's cause is kept only in memory": [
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
  "A resend is not known by its key": ["src/engine/send.ts", "if (!receipt) return null;", "return null;"],
  "A turn that a crash cut runs again": [
    "src/engine/recover.ts",
    "    const drafts = ",
    `    await db.updateTable("turns").set({ status: "queued" }).where("id", "=", turn.id).execute();
    if (turn) continue;
    const drafts = `,
  ],
  "Another provider's turns are not handed to the session": [
    "src/engine/drive.ts",
    '=== held.headId ? "held" : "log";',
    '? "held" : "log";',
  ],
  "An event is published before its commit": [
    "src/store/store.ts",
    "          emitted.push([chatId, { ...event, id: await appendEvent(inner, chatId, event) }]);",
    "          publish(chatId, { ...event, id: await appendEvent(inner, chatId, event) });",
  ],
  "A clean shutdown is reported as an eviction": [
    "src/engine/worker.ts",
    'closeAgent("session_shutdown")',
    'closeAgent("idle_ttl")',
  ],
};

for (const [fault, edits] of Object.entries(faults)) {
  const copy = mkdtempSync(join(tmpdir(), "throughline-"));
  for (const path of ["src", "test/harness", "test/simulation", "package.json"])
    cpSync(path, join(copy, path), { recursive: true });
  symlinkSync(resolve("node_modules"), join(copy, "node_modules"));
  for (let index = 0; index < edits.length; index += 3) {
    const [file, before, after] = edits.slice(index);
    const source = readFileSync(file, "utf8");
    if (!source.includes(before)) throw new Error(`${file} has changed. Plant this afresh: ${fault}`);
    writeFileSync(join(copy, file), source.replace(before, after));
  }
  const args = ["--import", "tsx", "test/simulation/main.ts", "--seeds", "200"];
  const { stderr } = spawnSync(process.execPath, args, { cwd: copy, encoding: "utf8" });
  rmSync(copy, { recursive: true });
  const verdict = stderr.match(/^Seed \d+ failed.*/m)?.[0].slice(0, 150);
  console.log(`${verdict ? "caught" : "MISSED"}  ${fault}\n        ${verdict ?? stderr}`);
  if (!verdict) process.exitCode = 1;
}
