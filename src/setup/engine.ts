import { randomUUID } from "node:crypto";
import { totalmem } from "node:os";
import { join } from "node:path";
import { digest } from "../base/digest.ts";
import { expandHome } from "../base/home.ts";
import type { Logger } from "../base/logger.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { singleNode } from "../cluster/single-node.ts";
import type { EngineOptions, OpenEngine } from "../engine/index.ts";
import { openEngine } from "../engine/index.ts";
import { Accounts } from "../providers/accounts.ts";
import { Catalog } from "../providers/catalog.ts";
import { agentProcesses } from "../runtimes/agent-processes.ts";
import { withBlankedOutput } from "../runtimes/output-blanking.ts";
import { sandboxMaker } from "../runtimes/sandbox.ts";
import { openStore } from "../store/open.ts";
import { databaseUrlOf } from "../store/postgres/url.ts";
import { problemOfStore } from "../store/trouble.ts";
import { ServerStates } from "../workspace/server-states.ts";
import { homeOf, keptValue } from "./data-folder.ts";
import type { ResolvedOptions } from "./options.ts";
import { accountsOf, configFoldersOf, providersOf } from "./providers.ts";
import { agentEnvironment, discreetLogger, keysOf, redactor } from "./secrets.ts";
import { userSetupOf } from "./user-setup.ts";
import { version } from "./version.ts";

/** Opens a data folder, and clears up after whoever last used it and did not close it. */
export async function openDataFolder(resolved: ResolvedOptions, log: Logger): Promise<OpenEngine & EngineOptions> {
  const { config, env, dataFolder } = resolved;
  // Tagged by path, so that a server on a copy of the folder never ends this one's agents.
  const processes = agentProcesses(digest(dataFolder), agentEnvironment(env, config));
  const keys = keysOf(resolved);
  const providers = providersOf(resolved, processes);
  for (const provider of providers.values()) provider.runtime = withBlankedOutput(provider.runtime, keys);
  const catalog = new Catalog(providers, config);
  checkDefaultModel(catalog);
  const databaseUrl = databaseUrlOf(env);
  const store = await openStore(dataFolder, databaseUrl);
  try {
    await processes.endAll();
    const { maxProcesses = processesThatFit(), idleSeconds, firstEventSeconds } = config.pool ?? {};
    const idleMs = idleSeconds ? idleSeconds * 1000 : limits.idleProcessMs;
    const redact = redactor(resolved);
    const home = homeOf(env);
    const readable = (config.sandboxReadable ?? []).map((path) => expandHome(path, home));
    const options: EngineOptions = {
      store,
      catalog,
      log: discreetLogger(log, redact),
      accounts: new Accounts(store, accountsOf(resolved)),
      pool: { capacity: maxProcesses, idleMs },
      serverId: keptValue(join(dataFolder, "server-id"), randomUUID),
      home,
      configFolders: configFoldersOf(resolved),
      userSetup: userSetupOf(env),
      serverStates: new ServerStates(),
      firstEventMs: firstEventSeconds ? firstEventSeconds * 1000 : limits.firstEventMs,
      redact,
      keys,
      newSandbox: sandboxMaker({ dataFolder, home, searchPath: env.PATH ?? "", readable }),
    };
    const node = { ...options, version };
    if (!databaseUrl) return { ...options, ...(await openEngine(options, (chats) => singleNode(node, chats))) };
    const { clusterNode } = await import("../cluster/cluster.ts");
    const leaseMs = Math.round((config.cluster?.leaseSeconds ?? limits.leaseMs / 1000) * 1000);
    const member = { ...node, databaseUrl, dataFolder, leaseMs };
    return { ...options, ...(await openEngine(options, (chats) => clusterNode(member, chats))) };
  } catch (error) {
    await store.close();
    throw problemOfStore(error) ?? error;
  }
}

function checkDefaultModel(catalog: Catalog): void {
  try {
    catalog.find(catalog.defaultModel());
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new Problem("invalid", `config.json is not valid. defaultModel: ${error.detail}`, error.remedy);
  }
}

function processesThatFit(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  return Math.max(1, Math.min(limits.processes, Math.floor(memory / limits.memoryPerProcessBytes)));
}
