import { Devices } from "./access/devices.ts";
import { runOnce } from "./access/idempotency.ts";
import { forReaders } from "./access/readers.ts";
import { type Agents, openAgents } from "./automation/agents.ts";
import { type Automation, openAutomation } from "./automation/automation.ts";
import { BackgroundTasks } from "./automation/background-tasks.ts";
import { type CacheWarming, openWarming } from "./automation/warming/warming.ts";
import type { Logger } from "./base/logger.ts";
import { silence } from "./base/logger.ts";
import type { Config, Environment } from "./chat/config.ts";
import type { UnlistedProvider } from "./chat/model.ts";
import type { PayerState } from "./chat/payer.ts";
import type { AccountSettings, ProviderSettings } from "./chat/provider-settings.ts";
import type { Status } from "./chat/status.ts";
import { type History, openHistory } from "./history/history.ts";
import { type Library, openLibrary } from "./library/library.ts";
import { fetchFor } from "./network/fetch.ts";
import { keepKeysOutOfBackups } from "./operations/backups.ts";
import { type Nodes, openNodes } from "./operations/nodes.ts";
import { type Operations, openOperations } from "./operations/operations.ts";
import { gitEnvironment } from "./projects/git/git.ts";
import { openProjects, type Projects } from "./projects/projects.ts";
import { type Forecasts, openForecasts } from "./providers/forecasts.ts";
import { Payers } from "./providers/payers.ts";
import { checkSignIns } from "./providers/sign-ins.ts";
import { removeCredentialsNote, writeCredentialsNote } from "./setup/credentials.ts";
import { homeOf } from "./setup/data-folder.ts";
import { openDataFolder } from "./setup/engine.ts";
import { ModelListRefresher } from "./setup/model-list-refresher.ts";
import { resolveOptions } from "./setup/options.ts";
import { openAccountSettings, openProviderSettings } from "./setup/provider-settings.ts";
import { version } from "./setup/version.ts";
import { keepingKeys } from "./setup/written-keys.ts";
import { databaseUrlOf } from "./store/postgres/url.ts";
import { resolveFolder } from "./workspace/folders.ts";

export { Problem } from "./chat/problem.ts";
export type * from "./library/exported-types.ts";

export interface ThroughlineOptions {
  /** Where keys and settings come from, and what the agent's commands inherit. `process.env` by default. */
  env?: Environment;
  /** `THROUGHLINE_DATA` by default, or else `~/.throughline`. */
  dataFolder?: string;
  /** Used instead of the data folder's config.json. */
  config?: Config;
  /** A pino logger fits. Nothing is logged by default. */
  log?: Logger;
  /** False leaves the turns that an earlier run queued alone, until their chat gets another, and starts no automation. */
  resumeQueues?: boolean;
  /** Tells clients that replies come from a script. */
  demo?: boolean;
}

export interface Throughline extends Library, Projects, History, Automation, Agents, Operations {
  accounts: Projects["accounts"] & AccountSettings;
  providers: ProviderSettings;
  forecasts: Forecasts;
  cache: CacheWarming;
  devices: Devices;
  nodes: Nodes;
  status(): Status;
  /** Finds out whether the user is signed in to Claude Code. Until then `status` and `models` assume so. */
  checkSignIns(): Promise<void>;
  /** Tells who would pay on each provider and account. It may ask the agents' binaries, and never asks a model. */
  payers(): Promise<PayerState[]>;
  /** Asks the providers for their models now, and tells of those that failed. `automatic` asks those that a server would. */
  refreshModels(options?: { automatic?: boolean }): Promise<UnlistedProvider[]>;
  /** Replaces the server's keys in a text, as for a log. */
  redact(text: string): string;
  /** Runs `work` once for a key. A repeat with the same input gets its result, as JSON carries it, for a day. */
  once<Result>(key: string, input: string, work: () => Promise<Result>): Promise<Result>;
  /** Interrupts running turns and ends every agent. Queued turns run after the next start. */
  close(): Promise<void>;
}

export async function createThroughline(options: ThroughlineOptions = {}): Promise<Throughline> {
  const resolved = resolveOptions(options);
  const { config, env, dataFolder, demo = false } = resolved;
  const sharedFolder = config.cluster?.sharedFolder && resolveFolder(config.cluster.sharedFolder, homeOf(env));
  const opened = await openDataFolder(resolved, options.log ?? silence);
  const { store, log, keys, catalog, accounts, serverId, home, configFolders, newSandbox, userSetup, serverStates } =
    opened;
  const machine = { home, configFolders, newSandbox, userSetup, serverStates, processes: opened.registry.processes };
  const { control, lifecycle, coordinator, interruptedTurns, registry, redact } = opened;
  removeCredentialsNote(dataFolder);
  // A full disk must not keep the server from starting.
  await keepKeysOutOfBackups(dataFolder, keys.values).catch((err) => log.error({ err }, "could not note the keys"));

  const operations = openOperations(
    { store, log, catalog, control, lifecycle },
    { dataFolder, databaseUrl: databaseUrlOf(env), keys: keys.values },
  );
  const common = { store, log, keys, catalog, control, coordinator };
  const history = await openHistory({ ...common, accounts, serverId, home, dataFolder, env });
  const engine: typeof opened.engine = {
    ...opened.engine,
    send: (chatId, ...rest) => history.following.sendAfterReading(chatId, () => opened.engine.send(chatId, ...rest)),
  };
  const gitEnv = gitEnvironment(registry.processes.env, sharedFolder ?? dataFolder);
  const projects = await openProjects(
    { ...common, ...machine, engine, accounts, serverId, dataFolder, sharedFolder, env: gitEnv },
    (): Agents => agents.api,
  );
  const library = openLibrary({ ...common, engine }, projects.api.projects.scratch);
  const tasks = new BackgroundTasks(log);
  const payers = new Payers(store, catalog, accounts);
  const { worktrees, chats } = projects.api;
  const automationDeps = { ...common, payers, engine, tasks, worktrees, eraseChat: chats.erase };
  const automation = openAutomation(automationDeps, {
    publicUrl: config.publicUrl,
    interruptedTurns,
    fetch: fetchFor(env),
  });
  const shown = forReaders(keepingKeys({ ...projects.api, ...history.api, ...automation.api }, keys), keys);
  const agents = await openAgents(automationDeps, shown);
  const { viewers } = automation;
  const warming = await openWarming({ ...automationDeps, accounts, viewers, hasRoomFor: agents.hasRoomFor });
  // The curator's hook comes first, so that its turn is stopped before a checkpoint is taken for a tool.
  lifecycle.start([automation.hook, ...projects.hooks, library.hook, ...agents.hooks, warming.hook]);

  const forecasts = openForecasts({
    ...common,
    ...machine,
    accounts,
    payers,
    toolsFor: (context) => agents.hooks.find((hook) => hook.toolsFor)?.toolsFor?.(context),
    cacheFor: warming.hook.cacheFor,
  });

  const refresher = new ModelListRefresher(registry, env, log);
  const startAutomation = (url?: string): Promise<void> =>
    automation.api
      .startAutomation(url)
      .then(agents.start)
      .then(warming.start)
      .then(() => coordinator.serve(url))
      .then(() => history.following.watch())
      .then(() => refresher.start());
  if (options.resumeQueues ?? true) await startAutomation().then(engine.resumeQueues);
  const settings = { resolved, registry, coordinator, log, redact };
  let closing: Promise<void> | undefined;

  return {
    ...shown,
    ...agents.api,
    selfDriving: forReaders(agents.api.selfDriving, keys),
    ...operations,
    ...library.api,
    stream: forReaders(library.api, keys).stream,
    accounts: forReaders({ ...shown.accounts, ...openAccountSettings(settings) }, keys),
    providers: forReaders(openProviderSettings(settings), keys),
    forecasts: forReaders(forecasts, keys),
    redact,
    cache: warming.api,
    devices: new Devices(store, coordinator),
    nodes: openNodes({ store, coordinator, control, lifecycle }),
    startAutomation,
    refreshModels: async (options) =>
      (await refresher.refreshNow(options?.automatic)).map((it) => ({ ...it, detail: redact(it.detail) })),
    checkSignIns: () => checkSignIns(catalog),
    status: () => ({ version, demo, dataFolder, ...catalog.status() }),
    payers: () => payers.list().then((states) => keys.redactAll(states)),
    once: (key, input, work) => runOnce(store, key, input, work),
    close() {
      tasks.stop();
      refresher.stop();
      closing ??= Promise.all([history.close(), projects.close(), lifecycle.close().finally(library.close)])
        .then(() => tasks.finished())
        .then(() => writeCredentialsNote(dataFolder, store.db).catch(() => {}))
        .finally(() => coordinator.leave())
        .finally(store.close);
      return closing;
    },
  };
}
