import { execFile } from "node:child_process";
import { accessSync, constants, existsSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { codeOf, messageOf } from "../base/errors.ts";
import type { PayerState } from "../chat/payer.ts";
import { Problem } from "../chat/problem.ts";
import type { DataLocation } from "../operations/backups.ts";
import { Catalog } from "../providers/catalog.ts";
import { askWhoPays, mapAccounts } from "../providers/payers.ts";
import { checkSignIns } from "../providers/sign-ins.ts";
import { agentProcesses } from "../runtimes/agent-processes.ts";
import { installedBinaries } from "../runtimes/claude/config.ts";
import { findBinary, notInstalled, versionOf } from "../runtimes/codex/config.ts";
import type { Account } from "../runtimes/runtime.ts";
import { readJson } from "../runtimes/setup/files.ts";
import { unwrap } from "../server/client.ts";
import { listen } from "../server/listen.ts";
import { readConfig } from "../setup/config-file.ts";
import { accountsOf, providersOf } from "../setup/providers.ts";
import { agentEnvironment } from "../setup/secrets.ts";
import { userSetupOf } from "../setup/user-setup.ts";
import type { SavedProviders } from "../store/saved-providers.ts";
import { shellWord } from "../wording/command-hints.ts";
import { serverClient } from "./connection.ts";
import { dataLocationFor, type GlobalOptions } from "./installation.ts";
import { linesOfPayers } from "./payers.ts";

interface Finding {
  name: string;
  ok: boolean;
  detail: string;
  remedy?: string;
}

/** Each check says what it found, or throws a `Problem`. None calls a model, and none creates a file. */
export function runChecks(options: GlobalOptions & { port: number }): Promise<Finding[]> {
  const { dataFolder, databaseUrl } = dataLocationFor(options);
  const settingsFile = join(userSetupOf(process.env).claudeFolder, "settings.json");
  const checks: Record<string, () => Promise<string>> = {
    Node: checkNode,
    "Claude binary": checkBinary,
    ...(existsSync(settingsFile) && { "Claude settings": () => checkSettings(settingsFile) }),
    Codex: checkCodex,
    "Data folder": () => checkDataFolder(dataFolder, databaseUrl === undefined),
    ...(databaseUrl && { PostgreSQL: () => checkPostgres(databaseUrl) }),
    Key: () => checkKeys(options),
    "Who pays": () => checkPayers(options),
    Port: () => checkPort(options),
  };
  const findings = Object.entries(checks).map(async ([name, check]): Promise<Finding> => {
    try {
      return { name, ok: true, detail: await check() };
    } catch (error) {
      if (error instanceof Problem) return { name, ok: false, detail: error.detail, remedy: error.remedy };
      return {
        name,
        ok: false,
        detail: messageOf(error),
        remedy: "Install Throughline again, with its install scripts allowed.",
      };
    }
  });
  return Promise.all(findings);
}

async function checkNode(): Promise<string> {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  if (major > 20 || (major === 20 && minor >= 19)) return process.version;
  throw new Problem("unavailable", `${process.version} is too old.`, "Install Node 20.19 or later.");
}

async function checkBinary(): Promise<string> {
  for (const binary of installedBinaries()) {
    const run = await promisify(execFile)(binary, ["--version"], { env: {} }).catch(() => null);
    if (run) return run.stdout.trim();
  }
  const detail = `None is installed that runs on ${process.platform} ${process.arch}.`;
  throw new Problem("unavailable", detail, "Install Throughline again, with `--include=optional`.");
}

/** A chat would start without that file's hooks and sign-in, and say so only at its first tool call. */
async function checkSettings(file: string): Promise<string> {
  const { error } = readJson(file);
  if (error) throw new Problem("conflict", `${file}: ${error}`, "Correct the file. No restart is needed.");
  return file;
}

/** It is optional, so only one that is there and cannot be used is a fault. */
async function checkCodex(): Promise<string> {
  const binary = findBinary(process.env.PATH);
  if (!binary) return `not installed, and optional. ${notInstalled("codex").remedy}`;
  return versionOf(binary);
}

async function checkDataFolder(folder: string, holdsDatabase: boolean): Promise<string> {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    accessSync(`${nearest}/.`, constants.R_OK | constants.W_OK);
  } catch (error) {
    const remedy = "Set THROUGHLINE_DATA to a folder that you can write to.";
    throw new Problem("unavailable", `${folder} cannot be written to (${codeOf(error)}).`, remedy);
  }
  readConfig(folder);
  // Loading SQLite fails on a system that its package has no binary for.
  await import("@photostructure/sqlite");
  if (holdsDatabase) {
    (await import("../store/open.ts")).requireOnSqlite(folder);
    await (await import("../store/sqlite/database.ts")).readSqliteFormat(folder);
  }
  return nearest === folder ? folder : `${folder} will be made on the first start`;
}

async function checkPostgres(url: string): Promise<string> {
  return (await import("../store/postgres/database.ts")).describePostgres(url);
}

/** A running server has the keys of its own environment, which may differ from this shell's. */
async function checkKeys(options: GlobalOptions): Promise<string> {
  if (options.demo) return "the demo needs none";
  const api = (await serverClient(options))?.api;
  const { providers } = api
    ? await unwrap(api.status.$get())
    : (await localSetup(dataLocationFor(options))).catalog.status();
  const usable = providers.filter(({ problem }) => !problem).map(({ name }) => name);
  const problem = providers[0]?.problem;
  if (usable.length === 0 && problem) throw new Problem("conflict", problem.detail, problem.remedy);
  const accounts = api ? (await unwrap(api.accounts.$get({ query: {} }))).items : [];
  const expired = accounts.find(({ blockedBy }) => blockedBy === "login");
  if (expired)
    throw new Problem(
      "conflict",
      `The login of account '${expired.name}' was refused.`,
      "Sign in again, as with `claude auth login`.",
    );
  const refused = accounts.find(({ blockedBy }) => blockedBy === "authentication");
  if (!refused) return `set for ${usable.join(", ")}`;
  throw new Problem(
    "conflict",
    `The key of account '${refused.name}' was refused.`,
    `Give it a valid one in Settings, or with \`throughline accounts key ${shellWord(refused.name)}\`.`,
  );
}

/** Only a running server can show a plan's limits, since it alone has the database open. */
async function checkPayers(options: GlobalOptions): Promise<string> {
  if (options.demo) return "nobody, in the demo";
  const api = (await serverClient(options))?.api;
  const states = api
    ? (await unwrap(api.payers.$get({ query: {} }))).items
    : await localPayers(dataLocationFor(options));
  return linesOfPayers(states).join("\n      ") || "nobody yet";
}

async function localPayers(location: DataLocation): Promise<PayerState[]> {
  const { catalog, accounts } = await localSetup(location);
  return mapAccounts(catalog, accounts, askWhoPays);
}

async function localSetup(location: DataLocation): Promise<{ catalog: Catalog; accounts: Account[] }> {
  const { dataFolder } = location;
  const config = readConfig(dataFolder);
  // Another check reports a database that cannot be read.
  const saved = await readSaved(location).catch(() => undefined);
  const sources = { config, env: process.env, dataFolder, saved };
  const catalog = new Catalog(providersOf(sources, agentProcesses("", agentEnvironment(process.env, config))), config);
  await checkSignIns(catalog);
  return { catalog, accounts: accountsOf(sources) };
}

async function readSaved({ dataFolder, databaseUrl }: DataLocation): Promise<SavedProviders | undefined> {
  const { readSavedProviders } = await import("../store/saved-providers.ts");
  if (databaseUrl) return (await import("../store/postgres/database.ts")).withPostgres(databaseUrl, readSavedProviders);
  const { readingDatabase, readSqliteFormat } = await import("../store/sqlite/database.ts");
  const { currentFormat } = await import("../store/migrate.ts");
  let saved: SavedProviders | undefined;
  // An older format holds none, and would have to be migrated to be read.
  if ((await readSqliteFormat(dataFolder)) === currentFormat)
    await readingDatabase(dataFolder, async (db) => {
      saved = await readSavedProviders(db);
    });
  return saved;
}

async function checkPort(options: GlobalOptions & { port: number }): Promise<string> {
  const running = await serverClient(options);
  if (running) return unwrap(running.api.status.$get()).then(() => `Throughline is running at ${running.url}`);
  const probe = createServer();
  await listen(probe, options.port, "127.0.0.1").catch(async (error) => {
    const demo = await serverClient({ demo: true });
    if (!demo || Number(new URL(demo.url).port) !== options.port) throw error;
    const remedy = "Add --demo to a command to use the demo. Stop it before you start a real server.";
    throw new Problem("conflict", `Port ${options.port} is in use by the demo.`, remedy);
  });
  probe.close();
  return `${options.port} is free`;
}
