import { type Command, Option } from "commander";
import { plural } from "../../chat/amounts.ts";
import type { Branch, BranchPoint } from "../../chat/chat.ts";
import { Problem } from "../../chat/problem.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { listChanges } from "../change-report.ts";
import { requireConsent } from "../confirm.ts";
import { type Connection, connected } from "../connection.ts";
import { findChat, findTurn, only } from "../lookup.ts";
import { localTime, shortId, table, warn } from "../output.ts";
import { watchTurn } from "../watch-turn.ts";
import { brief } from "../wording.ts";

interface PointOptions {
  after?: string;
  before?: string;
  branch?: string;
}

export function addBranchCommands(program: Command): void {
  withPoint(program.command("fork <chat>"))
    .description("start a new chat from a point in this one, by default its end")
    .action(connected(fork));
  withPoint(program.command("rewind <chat>"))
    .description("move a chat back, or to another branch; what is left stays reachable")
    .option("--files", "also restore the files that the turns in between changed, after showing them")
    .option("-y, --yes", "with --files, do not ask")
    .action(connected(rewind));
  program
    .command("retry <chat> [prompt...]")
    .description("send a turn's prompt again in its place, as it was or edited")
    .option("-t, --turn <turn>", "its number or id; by default the last")
    .option("-m, --model <model>", "the model of this one turn")
    .option("--files", "first restore the files to how they were before that turn, after showing them")
    .option("-y, --yes", "with --files, do not ask")
    .action(connected(retry));
  program.command("branches <chat>").description("list a chat's branches").action(connected(list));
}

function withPoint(command: Command): Command {
  return command
    .option("--after <turn>", "after this turn, by its number or id")
    .addOption(new Option("--before <turn>", "before this turn").conflicts("after"))
    .addOption(new Option("--branch <branch>", "at the end of this branch").conflicts(["after", "before"]));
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
  report(chat, `Forked. Go on with: throughline send --chat ${shortId(chat.id)}`);
}

async function rewind(
  { api, report }: Connection,
  name: string,
  { files, yes, ...point }: PointOptions & { files?: boolean; yes?: boolean },
): Promise<void> {
  if (Object.keys(point).length === 0) {
    throw new Problem("invalid", "Rewind to where?", "Give --after <turn>, --before <turn> or --branch <branch>.");
  }
  const { id } = await findChat(api, name);
  const to = await pointOf(api, id, point);
  await (files
    ? rewindWithFiles(api, id, to, yes)
    : unwrap(api.chats[":id"].rewind.$post({ param: { id }, json: to })));
  report(await findChat(api, id), `Rewound. \`throughline branches ${shortId(id)}\` lists what was left.`);
}

async function rewindWithFiles(api: Client, id: string, to: BranchPoint, yes?: boolean): Promise<void> {
  const { rewind } = api.chats[":id"];
  const preview = await unwrap(rewind.preview.$post({ param: { id }, json: to }));
  warn(listChanges(preview));
  for (const path of preview.editedSince) warn(`Changed since by someone else, so a copy is kept: ${path}`);
  if (preview.uncheckedTurns > 0) warn(`No checkpoint here covers ${plural(preview.uncheckedTurns, "turn")}.`);
  if (preview.files.length > 0) await requireConsent("Make these changes, and rewind?", { yes });
  const { backup } = await unwrap(rewind.files.$post({ param: { id }, json: { to, preview: preview.id } }));
  if (backup) warn(`The copies are in ${backup}`);
}

async function retry(
  connection: Connection,
  name: string,
  words: string[],
  options: { turn?: string; model?: string; files?: boolean; yes?: boolean },
): Promise<void> {
  const { api } = connection;
  const chat = await findChat(api, name);
  const json = {
    turn: (await findTurn(api, chat.id, options.turn)).id,
    text: words.join(" ") || undefined,
    model: options.model,
  };
  if (options.files) await rewindWithFiles(api, chat.id, { beforeTurn: json.turn }, options.yes);
  await watchTurn(
    connection,
    chat,
    await unwrap(api.chats[":id"].retry.$post({ param: { id: chat.id }, json, header: {} })),
  );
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
