import { Devices } from "./access/devices.ts";
import { runOnce } from "./access/idempotency.ts";
import { forReaders } from "./access/readers.ts";
import { type Agents, openAgents } from "./automation/agents.ts";
import { type Automation, openAutomation } from "./automation/automation.ts";
import type { Config, Environment } from "./chat/config.ts";
import type { Status } from "./chat/status.ts";
import { createEngine } from "./engine/engine.ts";
import { resolveFolder } from "./engine/folders.ts";
import type { Logger } from "./engine/services.ts";
import { type History, openHistory } from "./history/history.ts";
import { type Library, openLibrary } from "./library/library.ts";
import { keepKeysOutOfBackups } from "./operations/backups.ts";
import { type Nodes, openNodes } from "./operations/nodes.ts";
import { type Operations, openOperations } from "./operations/operations.ts";
import { gitEnvironment } from "./projects/git/git.ts";
import { openProjects, type Projects } from "./projects/projects.ts";
import { openCore } from "./setup/core.ts";
import { removeCredentialsNote, writeCredentialsNote } from "./setup/credentials.ts";
import { homeOf } from "./setup/data-folder.ts";
import { resolveOptions } from "./setup/options.ts";
import { agentEnvironment } from "./setup/secrets.ts";
import { silence } from "./setup/silence.ts";
import { version } from "./setup/version.ts";
import { keepingKeys } from "./setup/written-keys.ts";
import { databaseUrlOf } from "./store/postgres/url.ts";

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
  devices: Devices;
  nodes: Nodes;
  status(): Status;
  /** Runs `work` once for a key. A repeat with the same input gets its result, as JSON carries it, for a day. */
  once<Result>(key: string, input: string, work: () => Promise<Result>): Promise<Result>;
  /** Interrupts running turns and ends every agent. Queued turns run after the next start. */
  close(): Promise<void>;
}

export async function createThroughline(options: ThroughlineOptions = {}): Promise<Throughline> {
  const { log = silence, resumeQueues = true } = options;
  const resolved = resolveOptions(options);
  const { config, env, dataFolder, demo = false } = resolved;
  const sharedFolder = config.cluster?.sharedFolder && resolveFolder(config.cluster.sharedFolder, homeOf(env));
  const core = await openCore(resolved, log);
  const keys = core.keys.values;
  removeCredentialsNote(dataFolder);
  // A full disk must not keep the server from starting.
  await keepKeysOutOfBackups(dataFolder, keys).catch((err) => core.log.error({ err }, "could not note the keys"));
  const engine = createEngine(core);
  const operations = openOperations(core, { dataFolder, databaseUrl: databaseUrlOf(env), keys });
  const { history, close: closeHistory } = await openHistory(core, { dataFolder, env });
  const gitEnv = gitEnvironment(agentEnvironment(env, config), sharedFolder ?? dataFolder);
  const deps = { core, dataFolder, sharedFolder, env: gitEnv };
  const { projects, close: closeProjects } = await openProjects(deps, engine, (): Agents => agents);
  const { library, close: closeLibrary } = openLibrary(core, projects.projects.scratch);
  const { automation, tasks } = openAutomation(core, config.publicUrl);
  const shown = forReaders(keepingKeys({ ...projects, ...history, ...automation }, core.keys), core.keys);
  const { agents, start: startAgents } = await openAgents(core, shown, tasks);
  const startAutomation = (url?: string): Promise<void> =>
    automation
      .startAutomation(url)
      .then(startAgents)
      .then(() => core.cluster?.serve(url));
  if (resumeQueues) await startAutomation().then(engine.resumeQueues);
  let closing: Promise<void> | undefined;

  return {
    ...shown,
    ...agents,
    selfDriving: forReaders(agents.selfDriving, core.keys),
    ...operations,
    ...library,
    stream: forReaders(library, core.keys).stream,
    devices: new Devices(core.store, core.cluster),
    nodes: openNodes(core, version),
    startAutomation,
    status: () => ({ version, demo, dataFolder, ...core.catalog.status() }),
    once: (key, input, work) => runOnce(core.store, key, input, work),
    close() {
      tasks.stop();
      closing ??= Promise.all([closeHistory(), closeProjects(), core.workers.close().finally(closeLibrary)])
        .then(() => tasks.finished())
        .then(() => writeCredentialsNote(dataFolder, core.store.db).catch(() => {}))
        .finally(() => core.cluster?.leave())
        .finally(core.store.close);
      return closing;
    },
  };
}
