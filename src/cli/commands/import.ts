import { resolve } from "node:path";
import { createInterface } from "node:readline/promises";
import { Argument, type Command } from "commander";
import type { Following, Import, ImportSummary } from "../../chat/import.ts";
import { unwrap } from "../../server/client.ts";
import { summariseImport } from "../../wording/import.ts";
import { type Connection, connected } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import { hint } from "../hints.ts";
import { describeImport, describePreview, describeUndo } from "../import-report.ts";
import { allPages, only } from "../lookup.ts";
import { localTime, shortId, table, warn } from "../output.ts";

export function addImportCommands(program: Command): void {
  program
    .command("import [path]")
    .description(
      "bring in chats of Claude Code, Codex, Gemini CLI, opencode and pi; with no path, preview those in the usual folders",
    )
    .option("-y, --yes", "import the usual folders without asking")
    .option("--dry-run", "only tell what it would take")
    .option("--follow", "afterwards, keep the chats of the usual folders up to date")
    .action(connected(start));
  program
    .command("follow")
    .description("tell whether sessions in terminals are followed, or switch that on or off")
    .addArgument(new Argument("[state]").choices(["on", "off"]))
    .action(connected(follow));
  const imports = program.command("imports").description("list imports, or show, cancel or undo one");
  imports.command("list", { isDefault: true }).description("list imports").action(connected(list));
  imports.command("show <import>").description("tell what became of each file").action(connected(show));
  imports.command("cancel <import>").description("stop an import; its finished chats stay").action(connected(cancel));
  imports
    .command("undo <import>")
    .description("erase the chats that an import made, but for those that you have used or changed")
    .action(connected(undo));
}

async function start(
  connection: Connection,
  typed: string | undefined,
  options: { yes?: boolean; dryRun?: boolean; follow?: boolean },
): Promise<void> {
  const { api, report } = connection;
  const json = { path: typed && !typed.startsWith("~") ? resolve(typed) : typed };
  if (options.dryRun || (typed === undefined && !options.yes)) {
    const preview = await unwrap(api.imports.preview.$post({ json }));
    report(preview, describePreview(preview));
    if (options.dryRun) return;
    if (preview.folders.length === 0) return offerFollowing(connection, options);
    if (!canAsk(connection)) return warn("Nothing was imported. Add --yes to import them.");
    if (!(await isConfirmed("Import them?"))) return;
  }
  const ended = await watch(connection, await unwrap(api.imports.$post({ json })));
  report(ended, describeImport(ended, "summary"));
  if (ended.status === "done" && (typed === undefined || options.follow)) await offerFollowing(connection, options);
  if (ended.status === "cancelled") process.exitCode = exitCodes.stopped;
  else if (ended.status === "interrupted") process.exitCode = exitCodes.interrupted;
  else if (ended.status === "failed" || ended.skipped.some(({ kind }) => kind === "failed"))
    process.exitCode = exitCodes.failed;
}

async function offerFollowing(connection: Connection, options: { yes?: boolean; follow?: boolean }): Promise<void> {
  const { api, json } = connection;
  if ((await unwrap(api.following.$get())).enabled) return;
  const asks = !options.follow && !options.yes && canAsk(connection);
  if (asks ? await isConfirmed("Keep them up to date, and bring in new sessions as they run?") : options.follow)
    warn(describeFollowing(await unwrap(api.following.$put({ json: { enabled: true } }))));
  else if (!json) warn(hint("To keep them up to date, run `throughline follow on`."));
}

async function follow({ api, report }: Connection, state: "on" | "off" | undefined): Promise<void> {
  const following = await unwrap(
    state ? api.following.$put({ json: { enabled: state === "on" } }) : api.following.$get(),
  );
  report(following, describeFollowing(following));
}

function describeFollowing({ enabled, paths, failed }: Following): string {
  if (!enabled) return hint("Sessions in terminals are not followed. Start with `throughline follow on`.");
  const faults = failed.map(({ file, reason }) => `Not followed: ${file}: ${reason}`);
  return ["While a server runs, it follows the sessions in:", ...paths.map((path) => `  ${path}`), ...faults].join(
    "\n",
  );
}

function canAsk({ json }: Connection): boolean {
  return process.stdin.isTTY && !json;
}

async function isConfirmed(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** Ctrl-C cancels the import, which would otherwise go on in the server. */
async function watch({ api }: Connection, started: Import): Promise<Import> {
  const param = { id: started.id };
  const onInterrupt = (): void => void unwrap(api.imports[":id"].cancel.$post({ param })).catch(() => {});
  process.once("SIGINT", onInterrupt);
  warn(`Importing ${started.paths.join(" and ")}. Ctrl-C cancels.`);
  let current = started;
  while (current.status === "running") {
    current = await unwrap(api.imports[":id"].$get({ param, query: { wait: "1" } }));
    const line = current.status === "running" ? summariseImport(current) : "";
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${line}`);
    else if (line) warn(line);
  }
  process.off("SIGINT", onInterrupt);
  return current;
}

function listImports({ api }: Connection): Promise<ImportSummary[]> {
  return allPages((query) => unwrap(api.imports.$get({ query })));
}

async function paramOf(connection: Connection, name: string): Promise<{ param: { id: string } }> {
  const matches = (await listImports(connection)).filter(({ id }) => id.startsWith(name));
  return { param: { id: only(matches, "import", name, "imports").id } };
}

async function list(connection: Connection): Promise<void> {
  const imports = await listImports(connection);
  const rows = imports.map(({ id, createdAt, status, progress, paths }) => [
    ...[shortId(id), localTime(createdAt), status],
    ...[progress.chats, progress.filesDone, paths.join(", ")],
  ]);
  const head = ["IMPORT", "STARTED", "STATUS", "CHATS", "FILES", "FROM"];
  connection.report(
    imports,
    rows.length > 0 ? table(head, rows) : hint("No imports yet. Start with `throughline import`."),
  );
}

async function show(connection: Connection, name: string): Promise<void> {
  const found = await unwrap(connection.api.imports[":id"].$get({ ...(await paramOf(connection, name)), query: {} }));
  connection.report(found, describeImport(found, "every file"));
}

async function cancel(connection: Connection, name: string): Promise<void> {
  const ended = await unwrap(connection.api.imports[":id"].cancel.$post(await paramOf(connection, name)));
  connection.report(ended, describeImport(ended, "summary"));
}

async function undo(connection: Connection, name: string): Promise<void> {
  const undone = await unwrap(connection.api.imports[":id"].$delete(await paramOf(connection, name)));
  connection.report(undone, describeUndo(undone));
}
