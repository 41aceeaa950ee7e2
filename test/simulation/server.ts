import { limits } from "../../src/chat/limits.ts";
import { Accounts } from "../../src/engine/accounts.ts";
import { Approvals } from "../../src/engine/approvals.ts";
import { Catalog } from "../../src/engine/catalog.ts";
import { startCore } from "../../src/engine/core.ts";
import { createEngine } from "../../src/engine/engine.ts";
import { Pool } from "../../src/engine/pool.ts";
import { openHistory } from "../../src/history/history.ts";
import { openLibrary } from "../../src/library/library.ts";
import { openProjects } from "../../src/projects/projects.ts";
import { Keys } from "../../src/text/keys.ts";
import { memoryRuntime } from "./memory-runtime.ts";

export const models = ["near/small", "near/large", "far/only"];
export const pool = { capacity: 2, idleMs: 60_000 };

// Each look at a terminal's process reads a real file.
Object.assign(limits, { terminalCheckMs: pool.idleMs });

/** Budgets and self-driving belong to a layer that is not simulated, so a promoted chat has none to take along. */
const unset = { get: async () => ({}), change: async () => {} };
const noLimits = { budgets: unset, selfDriving: unset };

/** The real engine, projects, history and library on a store, with two runtimes in memory: one like Claude, and one not. */
export async function startServer(store, { folder, log, copies, ...runtimes }) {
  const provider = (id, names, isLikeClaude) => {
    const capabilities = { process: isLikeClaude, accounts: isLikeClaude, embedding: true };
    const runtime = memoryRuntime({ id, capabilities, copies: isLikeClaude ? copies : undefined, ...runtimes });
    return [id, { runtime, models: names, problem: null }];
  };
  const accounts = ["one", "two"].map((name) => ({ name, source: name, apiKey: name, configFolder: null }));
  const providers = new Map([provider("near", ["small", "large"], true), provider("far", ["only"], false)]);
  const core = await startCore({
    store,
    log,
    catalog: new Catalog(providers, { defaultModel: models[0] }),
    accounts: new Accounts(store, accounts),
    approvals: new Approvals(store),
    hooks: [],
    pools: { processes: new Pool(pool.capacity, pool.idleMs), others: new Pool(Infinity, pool.idleMs) },
    serverId: "simulated",
    home: folder,
    configFolders: [],
    firstEventMs: 2000,
    redact: (text) => text,
    keys: new Keys([]),
  });
  const engine = createEngine(core);
  const surroundings = { core, dataFolder: folder, env: { HOME: folder } };
  const { history, close: closeHistory } = await openHistory(core, surroundings);
  const { projects, close: closeProjects } = await openProjects(surroundings, engine, () => noLimits);
  const { library, close: closeLibrary } = openLibrary(core, projects.projects.scratch);
  await engine.resumeQueues();
  const close = () => Promise.all([closeHistory(), closeProjects(), core.workers.close().finally(closeLibrary)]);
  return { ...projects, ...history, ...library, close };
}
