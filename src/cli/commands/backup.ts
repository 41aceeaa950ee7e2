import { resolve } from "node:path";
import type { Command } from "commander";
import type { Backup, Verification } from "../../chat/backup.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { makeDataFolder } from "../../setup/data-folder.ts";
import { requireConsent } from "../confirm.ts";
import { serverClient } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import { folderOf } from "../lookup.ts";
import { print, printJson, warn } from "../output.ts";
import { dataFolderFor, type GlobalOptions } from "../site.ts";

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
    : await backUp(folderOf(dataFolderFor(options)), json, folder && resolve(folder));
  if (options.json) printJson(backup);
  else print(backup.path);
}

async function restore(folder: string, options: GlobalOptions & { yes?: boolean }): Promise<void> {
  const dataFolder = makeDataFolder(dataFolderFor(options));
  await requireConsent(`This replaces the chats and settings in ${dataFolder} with those of the backup.`, options);
  const replaced = await (await import("../../setup/restore.ts")).restore(resolve(folder), dataFolder, process.env);
  if (options.json) printJson({ dataFolder, replaced });
  else print(replaced ? `Restored. What it replaced is in ${replaced}` : "Restored.");
  warn("Browsers must sign in again. Tokens for programs are those of the backup: see `throughline tokens`.");
}

async function verify(folder: string | undefined, options: GlobalOptions): Promise<void> {
  const api = await remoteServer(folder, options);
  const result = api ? await unwrap(api.verifications.$post()) : await verifyFolder(folder ?? dataFolderFor(options));
  if (options.json) printJson(result);
  else {
    for (const { name, faults } of result.checks)
      print([`${faults.length ? "FAIL" : "ok  "}  ${name}`, ...faults].join("\n      "));
    if (!result.ok) print("Nothing was changed. `throughline restore` puts a backup in place.");
  }
  if (!result.ok) process.exitCode = exitCodes.failed;
}

async function verifyFolder(folder: string): Promise<Verification> {
  (await import("../../operations/backups.ts")).requireDatabase(folder);
  return (await import("../../store/verify.ts")).verifyDatabase(folder);
}
