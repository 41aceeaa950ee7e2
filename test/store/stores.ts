import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, onTestFinished } from "vitest";
import { defaultChatRow, insertChat } from "../../src/store/chats.ts";
import { openStore } from "../../src/store/open.ts";
import { saveProject } from "../../src/store/projects.ts";
import { insertTurn } from "../../src/store/turns.ts";
import { hasPostgres, newDatabase } from "../harness/postgres.ts";

/** Describes the same tests once for each database. */
export function onEachDatabase(tests) {
  describe("on SQLite", () => tests("sqlite"));
  describe.skipIf(!hasPostgres)("on PostgreSQL", () => tests("postgres"));
}

/** `database` is "sqlite", "postgres", or the URL of a database that is there. */
export async function newStore(database) {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const url = database === "sqlite" ? undefined : database === "postgres" ? await newDatabase() : database;
  const store = await openStore(folder, url);
  onTestFinished(store.close);
  return { store, folder, url };
}

export async function addChat(store, changes = {}) {
  const chat = { ...defaultChatRow("p", "m/m"), ...changes };
  const settings = { permissions: "ask", driveMode: "session", instructions: "", allowRules: [], denyRules: [] };
  const flags = {
    continuity: true,
    waitForLimits: false,
    keepWarm: true,
    sandbox: false,
    trusted: true,
    userSetup: true,
    startInWorktree: false,
    runCommands: [],
  };
  const turn = await store.write(
    async (transaction) => {
      await saveProject(transaction, { id: "p", name: "p", path: "/", createdAt: "", ...settings, ...flags });
      await insertChat(transaction.db, chat);
      return insertTurn(transaction.db, { chatId: chat.id, status: "running", origin: "user", model: "m/m" });
    },
    { installation: true },
  );
  return { chatId: chat.id, turn };
}

export async function storeWithChat(database, changes) {
  const opened = await newStore(database);
  return { ...opened, ...(await addChat(opened.store, changes)) };
}
