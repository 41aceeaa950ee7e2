import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { silence } from "../src/base/logger.ts";
import { newSqlite } from "./simulation/disk.ts";
import { startServer } from "./simulation/server.ts";

test("a runtime that cannot read its own settings fails the turn with that cause, and the queue goes on", async () => {
  const [folder, database] = [mkdtempSync(join(tmpdir(), "throughline-")), await newSqlite()];
  const store = database.open({ atCommit: () => null, hasCrashed: () => false });
  const digests = () => Promise.reject(new Error("its settings are broken"));
  const app = await startServer(store, { folder, log: silence, disk: new Map(), overrides: { digests } });
  onTestFinished(() => app.close().finally(() => rmSync(folder, { recursive: true })));
  const chat = await app.chats.create((await app.projects.create({ path: folder })).id);
  const turns = [await app.send(chat.id, { text: "One" }), await app.send(chat.id, { text: "Two" })];
  for (const { id } of turns) {
    const error = { detail: expect.stringContaining("its settings are broken") };
    expect(await app.turns.get(id, 3)).toMatchObject({ status: "failed", error });
  }
});
