import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { BackgroundTasks } from "../../src/automation/background-tasks.ts";
import { openWarming } from "../../src/automation/warming/warming.ts";
import { limits } from "../../src/chat/limits.ts";
import { singleNode } from "../../src/cluster/single-node.ts";
import { openEngine } from "../../src/engine/index.ts";
import { openHistory } from "../../src/history/history.ts";
import { openLibrary } from "../../src/library/library.ts";
import { openProjects } from "../../src/projects/projects.ts";
import { Accounts } from "../../src/providers/accounts.ts";
import { Catalog } from "../../src/providers/catalog.ts";
import { Keys } from "../../src/text/keys.ts";
import { memoryRuntime } from "./memory-runtime.ts";

export const models = ["near/small", "near/large", "far/only"];
export const pool = { capacity: 2, idleMs: 60_000 };

// Each look at a terminal's process reads a real file.
Object.assign(limits, { terminalCheckMs: pool.idleMs });

/** Budgets and self-driving belong to a layer that is not simulated, so a promoted chat has none to take along. */
const unset = { get: async () => ({}), change: async () => {} };
const noLimits = { budgets: unset, selfDriving: unset };

const prices = { input: 2, output: 10, cacheRead: 0.1, cacheWrite: 2.5 };
const priced = Object.fromEntries(models.map((model) => [model, { prices }]));
const alwaysLookedAt = { viewers: { areLookingAt: () => true }, hasRoomFor: async () => true };

/** The real engine, projects, history and library on a store, with two runtimes in memory: one like Claude, and one not. */
export async function startServer(store, { folder, log, copies, overrides, keepsWarm, newWatcher, ...runtimes }) {
  const provider = (id, names, isLikeClaude) => {
    const capabilities = { process: isLikeClaude, accounts: isLikeClaude, embedding: true };
    const runtime = memoryRuntime({
      id,
      capabilities,
      copies: isLikeClaude ? copies : undefined,
      cachedTokens: keepsWarm ? 50_000 : 0,
      ...runtimes,
    });
    return [id, { runtime: { ...runtime, ...overrides }, models: names, problem: null }];
  };
  const accounts = ["one", "two"].map((name) => ({ name, source: name, apiKey: name, configFolder: null }));
  const providers = new Map([provider("near", ["small", "large"], true), provider("far", ["only"], false)]);
  const options = {
    store,
    log,
    catalog: new Catalog(providers, { defaultModel: models[0], models: keepsWarm ? priced : {} }),
    accounts: new Accounts(store, accounts),
    pool,
    serverId: "simulated",
    home: folder,
    configFolders: [],
    firstEventMs: 2000,
    retry: { maxRetries: 2, firstPauseMs: 500 },
    redact: (text) => text,
    keys: new Keys([]),
  };
  const opened = await openEngine(options, (chats) => singleNode(options, chats));
  // Nothing in the data folder is followed, so it cannot be the home folder.
  const dataFolder = join(folder, "data");
  mkdirSync(dataFolder, { recursive: true });
  const common = { ...options, ...opened, dataFolder, env: { HOME: folder } };
  const history = await openHistory({ ...common, newWatcher });
  const send = (chatId, ...rest) =>
    history.following.sendAfterReading(chatId, () => opened.engine.send(chatId, ...rest));
  const deps = { ...common, engine: { ...opened.engine, send } };
  const projects = await openProjects(deps, () => noLimits);
  const library = openLibrary(deps, projects.api.projects.scratch);
  const tasks = new BackgroundTasks(log);
  const warming = keepsWarm ? await openWarming({ ...deps, ...alwaysLookedAt, tasks }) : undefined;
  opened.lifecycle.start([...projects.hooks, library.hook, warming?.hook ?? {}]);
  warming?.start();
  if (newWatcher) await history.following.watch();
  await opened.engine.resumeQueues();
  async function close() {
    tasks.stop();
    await Promise.all([history.close(), projects.close(), opened.lifecycle.close().finally(library.close)]);
    await tasks.finished();
  }
  return { ...projects.api, ...history.api, ...library.api, close };
}
