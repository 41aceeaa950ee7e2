import { resolve } from "node:path";
import type { Command } from "commander";
import type { Backup, Verification } from "../../chat/backup.ts";
import { Problem } from "../../chat/problem.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { makeDataFolder } from "../../setup/data-folder.ts";
import { keysInFolder } from "../../setup/secrets.ts";
import { nameOfDatabase } from "../../store/postgres/url.ts";
import { formatCount } from "../../wording/amounts.ts";
import { requireConsent } from "../confirm.ts";
import { serverClient } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import { hint } from "../hints.ts";
import { dataFolderFor, dataLocationFor, type GlobalOptions } from "../installation.ts";
import { folderOf } from "../lookup.ts";
import { print, printJson, warn } from "../output.ts";

/** These work on the data folder itself, so that they also serve when it is too damaged to open. */
export function addBackupCommands(program: Command): void {
  program
    .command("backup [folder]")
    .description("copy the data folder, also while the server runs; by default into its folder backups")
    .option("--no-files", "leave out notebooks, clones, worktrees and checkpoints")
    .action((folder, _, command: Command) => backUp(folder, command.optsWithGlobals()));
  program
    .command("restore <folder>")
    .description("put a backup in place, with the server stopped; what it replaces is kept")
    .option("-y, --yes", "do not ask")
    .action((folder, _, command: Command) => restore(folder, command.optsWithGlobals()));
  program
    .command("verify [folder]")
    .description("check the database, log, search index and attachments of the data folder, or of a backup")
    .action((folder, _, command: Command) => verify(folder, command.optsWithGlobals()));
  program
    .command("migrate")
    .description("copy the SQLite database into an empty PostgreSQL one, with the server stopped, and verify it")
    .requiredOption("--to <url>", "as in postgres://user@host/database; the password may be in PGPASSWORD")
    .action((_, command: Command) => migrate(command.optsWithGlobals()));
}

/** The server that THROUGHLINE_URL names may be on another machine. */
async function remoteServer(folder: string | undefined, options: GlobalOptions): Promise<Client | undefined> {
  return folder === undefined && process.env.THROUGHLINE_URL ? (await serverClient(options))?.api : undefined;
}

async function backUp(folder: string | undefined, options: GlobalOptions & { files: boolean }): Promise<void> {
  const api = await remoteServer(folder, options);
  const json = { files: options.files };
  const { backUp } = await import("../../operations/backups.ts");
  const backup: Backup = api
    ? await unwrap(api.backups.$post({ json }))
    : await backUp(
        {
          ...dataLocationFor(options),
          dataFolder: folderOf(dataFolderFor(options)),
          keys: keysInFolder(dataFolderFor(options), process.env),
        },
        json,
        folder && resolve(folder),
      );
  if (options.json) printJson(backup);
  else print(backup.path);
}

async function restore(folder: string, options: GlobalOptions & { yes?: boolean }): Promise<void> {
  const dataFolder = makeDataFolder(dataFolderFor(options));
  await requireConsent(`This replaces the chats and settings in ${dataFolder} with those of the backup.`, options);
  const env = { ...process.env, THROUGHLINE_DATABASE_URL: dataLocationFor(options).databaseUrl };
  const { replaced, ended, filesWithoutKey, worktrees } = await (await import("../../setup/restore.ts")).restore(
    resolve(folder),
    dataFolder,
    env,
  );
  if (options.json) printJson({ dataFolder, replaced, ended, filesWithoutKey, worktrees });
  else print(replaced ? `Restored. What it replaced is in ${replaced}` : "Restored.");
  warn("Browsers must sign in again.");
  const notes: [string, string[]][] = [
    ["These tokens were revoked, or may have been, and do not work", ended.tokens],
    ["These channels were removed, or may have been, and are gone", ended.channels],
    ["The webhooks of these triggers have new secrets, so make new ones to give to their senders", ended.webhooks],
    ["These files held a key that is not in use here, and now lack it", filesWithoutKey],
  ];
  for (const [note, names] of notes) if (names.length > 0) warn(`${note}: ${names.join(", ")}`);
  for (const note of worktrees) warn(note);
}

async function verify(folder: string | undefined, options: GlobalOptions): Promise<void> {
  const api = await remoteServer(folder, options);
  const local = folder === undefined ? dataLocationFor(options) : { dataFolder: folder, databaseUrl: undefined };
  const { verify } = await import("../../operations/backups.ts");
  const result: Verification = api ? await unwrap(api.verifications.$post()) : await verify(local);
  if (options.json) printJson(result);
  else {
    for (const { name, faults } of result.checks)
      print([`${faults.length ? "FAIL" : "ok  "}  ${name}`, ...faults].join("\n      "));
    if (!result.ok) print(hint("Nothing was changed. `throughline restore --help` says how to put a backup in place."));
  }
  if (!result.ok) process.exitCode = exitCodes.failed;
}

async function migrate(options: GlobalOptions & { to: string }): Promise<void> {
  if (options.demo) throw new Problem("invalid", "The demo stays on SQLite.", "Leave out --demo.");
  const [{ moveToPostgres }, url] = [await import("../../setup/move.ts"), options.to.trim()];
  const rows = await moveToPostgres(dataFolderFor(options), url, warn);
  const database = nameOfDatabase(url);
  if (options.json) return printJson({ database, rows });
  const count = (table: keyof typeof rows): string => formatCount(rows[table] ?? 0);
  print(
    `Copied to ${database}, and verified. Chats: ${count("chats")}. Turns: ${count("turns")}. Files: ${count("files")}.`,
  );
  print(
    "Set THROUGHLINE_DATABASE_URL to that URL, and start the server on this data folder. SQLite's file is unchanged.",
  );
}
