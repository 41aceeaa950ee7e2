import { type Command, Option } from "commander";
import type { Restored } from "../../chat/changes.ts";
import type { Branch, BranchPoint } from "../../chat/chat.ts";
import { Problem } from "../../chat/problem.ts";
import type { Continuation } from "../../chat/turn.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { plural } from "../../wording/amounts.ts";
import { untickedReasons } from "../../wording/file-changes.ts";
import { printCancelled } from "../cancelled.ts";
import { listChanges } from "../change-report.ts";
import { requireConsent } from "../confirm.ts";
import { type Connection, connected } from "../connection.ts";
import { hint, ownCommand } from "../hints.ts";
import { allPages, findChat, findTurn, only } from "../lookup.ts";
import { repeatable } from "../options.ts";
import { localTime, shortId, table, warn } from "../output.ts";
import { watchTurn } from "../watch-turn.ts";
import { brief } from "../wording.ts";

interface PointOptions {
  after?: string;
  before?: string;
  branch?: string;
}

interface FileOptions {
  files?: boolean;
  include?: string[];
  exclude?: string[];
  yes?: boolean;
}

export function addBranchCommands(program: Command): void {
  withPoint(program.command("fork <chat>"))
    .description("start a new chat from a point in this one, by default its end")
    .action(connected(fork));
  const rewinding = withPoint(program.command("rewind <chat>"))
    .description("move a chat back, or to another branch; what is left stays reachable")
    .option("--files", "also undo what the turns in between did to files, after showing it");
  withTicks(rewinding)
    .addOption(
      new Option("--undo", "undo the chat's last restore of files, and its rewind").conflicts([
        "after",
        "before",
        "branch",
        "include",
        "exclude",
      ]),
    )
    .action(connected(rewind));
  const retrying = program
    .command("retry <chat> [prompt...]")
    .description("send a turn's prompt again in its place, as it was or edited")
    .option("-t, --turn <turn>", "its number or id; by default the last")
    .option("-m, --model <model>", "the model of this one turn")
    .option("--files", "first undo what that turn and later ones did to files, after showing it");
  withTicks(retrying).action(connected(retry));
  program
    .command("continue <chat>")
    .description("go on from where a limit ended the last turn, repeating none of its tools")
    .option("-m, --model <model>", "go on with this model, for this one turn")
    .addOption(new Option("--wait", "wait until the limit ends").conflicts("model"))
    .action(connected(goOn));
  program.command("branches <chat>").description("list a chat's branches").action(connected(list));
}

function withPoint(command: Command): Command {
  return command
    .option("--after <turn>", "after this turn, by its number or id")
    .addOption(new Option("--before <turn>", "before this turn").conflicts("after"))
    .addOption(new Option("--branch <branch>", "at the end of this branch").conflicts(["after", "before"]));
}

function withTicks(command: Command): Command {
  const tick = (flags: string, description: string): Option =>
    new Option(flags, description).argParser(repeatable).implies({ files: true });
  return command
    .addOption(tick("--include <file>", "also restore this file, which is listed as left alone; can be repeated"))
    .addOption(tick("--exclude <file>", "leave this file as it is; can be repeated"))
    .option("-y, --yes", "with --files, do not ask");
}

async function branchesOf(api: Client, id: string): Promise<Branch[]> {
  return (await unwrap(api.chats[":id"].branches.$get({ param: { id }, query: {} }))).items;
}

async function pointOf(api: Client, id: string, { after, before, branch }: PointOptions): Promise<BranchPoint> {
  if (before !== undefined) return { beforeTurn: (await findTurn(api, id, before)).id };
  if (after !== undefined) return { afterTurn: (await findTurn(api, id, after)).id };
  const branches = await branchesOf(api, id);
  if (branch === undefined) return { afterEntry: branches.find(({ current }) => current)?.headEntry ?? null };
  const matches = branches.filter(({ headEntry }) => headEntry.startsWith(branch));
  return { afterEntry: only(matches, "branch", branch, "branches <chat>").headEntry };
}

async function fork({ api, report }: Connection, name: string, point: PointOptions): Promise<void> {
  const { id } = await findChat(api, name);
  const chat = await unwrap(api.chats[":id"].fork.$post({ param: { id }, json: await pointOf(api, id, point) }));
  report(chat, `Forked. Go on with: ${ownCommand(`send --chat ${shortId(chat.id)}`)}`);
}

async function rewind(
  { api, report }: Connection,
  name: string,
  options: PointOptions & FileOptions & { undo?: boolean },
): Promise<void> {
  const { files, include, exclude, yes, undo, ...point } = options;
  if (undo) {
    const { id } = await findChat(api, name);
    await confirmLateUndo(api, id, { yes });
    const undone = await unwrap(api.chats[":id"].rewind.undo.$post({ param: { id }, json: {} }));
    printCancelled(undone);
    return report(undone, describeRestored(undone, id));
  }
  if (Object.keys(point).length === 0) {
    throw new Problem("invalid", "Rewind to where?", "Give --after <turn>, --before <turn> or --branch <branch>.");
  }
  const { id } = await findChat(api, name);
  const to = await pointOf(api, id, point);
  const { cancelled } = await (files
    ? rewindWithFiles(api, id, to, options)
    : unwrap(api.chats[":id"].rewind.$post({ param: { id }, json: to })));
  printCancelled({ cancelled });
  report(
    { ...(await findChat(api, id)), cancelled },
    hint(`Rewound. \`throughline branches ${shortId(id)}\` lists what was left.`),
  );
}

async function rewindWithFiles(api: Client, id: string, to: BranchPoint, options: FileOptions): Promise<Restored> {
  const { include = [], exclude = [], yes } = options;
  const { rewind } = api.chats[":id"];
  const preview = await unwrap(rewind.preview.$post({ param: { id }, json: to }));
  const unticked = preview.unticked.filter(({ path }) => !include.includes(path));
  const leftAlone = new Set([...exclude, ...unticked.map(({ path }) => path)]);
  const files = preview.files.filter(({ path }) => !leftAlone.has(path));
  warn(listChanges({ ...preview, files }));
  for (const path of preview.editedSince) if (!leftAlone.has(path)) warn(`Changed since by someone else too: ${path}`);
  for (const { path, reason } of unticked)
    warn(`Left alone, unless you --include it: ${path}. ${untickedReasons[reason]}`);
  if (preview.uncheckedTurns > 0) warn(`No checkpoint here covers ${plural(preview.uncheckedTurns, "turn")}.`);
  if (preview.files.length > 0) await requireConsent("Make these changes, and rewind?", { yes });
  const restored = await unwrap(
    rewind.files.$post({ param: { id }, json: { to, preview: preview.id, include, exclude } }),
  );
  if (restored.id) warn(describeRestored(restored, id));
  return restored;
}

/** A retry adds one turn after its restore. Any more are work that the user may not mean to take back. */
async function confirmLateUndo(api: Client, id: string, options: { yes?: boolean }): Promise<void> {
  const [restore] = (await unwrap(api.chats[":id"].rewind.restores.$get({ param: { id }, query: {} }))).items;
  if (!restore) return;
  const turns = await allPages((query) => unwrap(api.chats[":id"].turns.$get({ param: { id }, query })));
  const later = turns.filter(({ startedAt }) => startedAt !== null && startedAt >= restore.createdAt);
  if (later.length <= 1) return;
  const when = localTime(restore.createdAt);
  await requireConsent(`The last restore was at ${when}. Take back the ${later.length} turns since, too?`, options);
}

function describeRestored({ id, files, backup, skipped }: Restored, chatId: string): string {
  return [
    `Restored ${plural(files, "file")}.`,
    ...skipped.map((path) => `Left as it is: ${path}`),
    ...(backup ? [`What was replaced or removed is kept in ${backup}`] : []),
    ...(id ? [`To undo this: ${ownCommand(`rewind ${shortId(chatId)} --undo`)}`] : []),
  ].join("\n");
}

async function goOn(connection: Connection, name: string, { model, wait }: Omit<Continuation, "turn">): Promise<void> {
  const { api } = connection;
  const chat = await findChat(api, name);
  const json = { turn: (await findTurn(api, chat.id, undefined)).id, model, wait };
  const sent = await unwrap(api.chats[":id"].continue.$post({ param: { id: chat.id }, json }));
  printCancelled(sent);
  await watchTurn(connection, chat, sent);
}

async function retry(
  connection: Connection,
  name: string,
  words: string[],
  options: FileOptions & { turn?: string; model?: string },
): Promise<void> {
  const { api } = connection;
  const chat = await findChat(api, name);
  const json = {
    turn: (await findTurn(api, chat.id, options.turn)).id,
    text: words.join(" ") || undefined,
    model: options.model,
  };
  if (options.files) printCancelled(await rewindWithFiles(api, chat.id, { beforeTurn: json.turn }, options));
  const sent = await unwrap(api.chats[":id"].retry.$post({ param: { id: chat.id }, json, header: {} }));
  printCancelled(sent);
  await watchTurn(connection, chat, sent);
}

async function list({ api, report }: Connection, name: string): Promise<void> {
  const branches = await branchesOf(api, (await findChat(api, name)).id);
  const rows = branches.map(({ current, headEntry, updatedAt, lastPrompt }) => [
    shortId(headEntry),
    current ? "current" : "",
    localTime(updatedAt),
    brief(lastPrompt),
  ]);
  report(branches, table(["BRANCH", "", "ACTIVE", "LAST PROMPT"], rows));
}
