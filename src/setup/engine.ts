import { randomUUID } from "node:crypto";
import { totalmem } from "node:os";
import { join } from "node:path";
import { expandHome } from "../base/home.ts";
import type { Logger } from "../base/logger.ts";
import { limits } from "../chat/limits.ts";
import { splitModelId } from "../chat/model.ts";
import { Problem } from "../chat/problem.ts";
import { singleNode } from "../cluster/single-node.ts";
import type { EngineOptions, OpenEngine } from "../engine/index.ts";
import { openEngine } from "../engine/index.ts";
import type { Catalog } from "../providers/catalog.ts";
import { sandboxMaker } from "../runtimes/sandbox.ts";
import { openStore } from "../store/open.ts";
import { databaseUrlOf } from "../store/postgres/url.ts";
import { problemOfStore } from "../store/trouble.ts";
import { ServerStates } from "../workspace/server-states.ts";
import { homeOf, keptValue } from "./data-folder.ts";
import type { ResolvedOptions } from "./options.ts";
import { ProviderRegistry } from "./provider-registry.ts";
import { configFoldersOf } from "./providers.ts";
import { discreetLogger, redactor } from "./secrets.ts";
import { userSetupOf } from "./user-setup.ts";
import { version } from "./version.ts";

/** Opens a data folder, and clears up after whoever last used it and did not close it. */
export async function openDataFolder(
  resolved: ResolvedOptions,
  log: Logger,
): Promise<OpenEngine & EngineOptions & { registry: ProviderRegistry }> {
  const { config, env, dataFolder } = resolved;
  const databaseUrl = databaseUrlOf(env);
  const store = await openStore(dataFolder, databaseUrl);
  try {
    const registry = new ProviderRegistry(resolved, store);
    const { keys, catalog, accounts, processes } = registry;
    const { providers: saved } = await registry.load();
    // A change that was made in Settings must never stop the start, after which it could not be undone.
    if (!saved.some(({ name }) => config.defaultModel?.startsWith(`${name}/`))) checkDefaultModel(catalog);
    await processes.endAll();
    const { maxProcesses = processesThatFit(), idleSeconds, firstEventSeconds } = config.pool ?? {};
    const idleMs = idleSeconds ? idleSeconds * 1000 : limits.idleProcessMs;
    const redact = redactor(keys);
    const home = homeOf(env);
    const readable = (config.sandboxReadable ?? []).map((path) => expandHome(path, home));
    const options: EngineOptions = {
      store,
      catalog,
      log: discreetLogger(log, redact),
      accounts,
      pool: { capacity: maxProcesses, idleMs },
      serverId: keptValue(join(dataFolder, "server-id"), randomUUID),
      home,
      configFolders: configFoldersOf(resolved),
      userSetup: userSetupOf(env),
      serverStates: new ServerStates(),
      firstEventMs: firstEventSeconds ? firstEventSeconds * 1000 : limits.firstEventMs,
      retry: {
        maxRetries: config.retry?.maxRetries ?? limits.maxRetries,
        firstPauseMs: (config.retry?.firstPauseSeconds ?? limits.firstRetryPauseMs / 1000) * 1000,
      },
      redact,
      keys,
      newSandbox: sandboxMaker({ dataFolder, home, searchPath: env.PATH ?? "", readable }),
    };
    const node = { ...options, version };
    if (!databaseUrl)
      return { ...options, registry, ...(await openEngine(options, (chats) => singleNode(node, chats))) };
    const { clusterNode } = await import("../cluster/cluster.ts");
    const leaseMs = Math.round((config.cluster?.leaseSeconds ?? limits.leaseMs / 1000) * 1000);
    const member = { ...node, databaseUrl, dataFolder, leaseMs };
    const opened = await openEngine(options, (chats) => clusterNode(member, chats));
    opened.coordinator.listen(["providers", "round", "gap"], () => registry.load());
    registry.modelLists.onChange = () => opened.coordinator.signal("providers");
    return { ...options, registry, ...opened };
  } catch (error) {
    await store.close();
    throw problemOfStore(error) ?? error;
  }
}

function checkDefaultModel(catalog: Catalog): void {
  const provider = catalog.providers.get(splitModelId(catalog.defaultModel()).provider);
  // Such a server's models come and go, and its list is not asked for until the start is over.
  if (provider?.kind === "openai-compatible" && !provider.offersOnlyNamed) return;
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
