import { type Command, Option } from "commander";
import type { Chat, ChatChanges } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { unwrap } from "../../server/client.ts";
import { plural } from "../../wording/amounts.ts";
import { describeCheckout } from "../../wording/worktrees.ts";
import { printCancelled } from "../cancelled.ts";
import { type Connection, connected } from "../connection.ts";
import { hint, ownCommand } from "../hints.ts";
import { findChat, findProject, listProjects, upToLimit } from "../lookup.ts";
import { integerFrom, onOrOff, permissionsOption } from "../options.ts";
import { localTime, shortId, table } from "../output.ts";
import { addMoveCommands } from "./moves.ts";
import { readQueue } from "./queue.ts";
import { offerToStopChildren } from "./self-driving.ts";

interface ListOptions {
  project?: string;
  archived?: boolean;
  trash?: boolean;
  limit: number;
}

export function addChatCommands(program: Command): void {
  const chats = program.command("chats").description("list chats, or change one");
  chats
    .command("list", { isDefault: true })
    .description("list chats, the most recently active first")
    .option("-p, --project <project>", "only this project's")
    .option("--archived", "the archived ones")
    .addOption(new Option("--trash", "the deleted ones").conflicts("archived"))
    .option("-n, --limit <number>", "how many", integerFrom(1, 1e6), limits.defaultPageItems)
    .action(connected(list));
  chats
    .command("rename <chat> <title>")
    .description("give a chat a title")
    .action(connected((connection, chat: string, title: string) => change(connection, chat, { title })));
  chats
    .command("archive <chat>")
    .description("take a chat out of the list; a send brings it back")
    .action(connected((connection, chat: string) => change(connection, chat, { archived: true })));
  chats
    .command("set <chat>")
    .description("change a chat's settings")
    .option("-m, --model <model>", "its model")
    .addOption(
      new Option("--thinking <level>", "how much it thinks").choices(["default", "off", "low", "medium", "high"]),
    )
    .addOption(permissionsOption())
    .option("--continuity <on|off>", "off gives each turn a throwaway session", onOrOff)
    .option("--account <name>", "pin it to an account; an empty name unpins it")
    .option("--starred <on|off>", "star it", onOrOff)
    .action(connected(set));
  chats.command("delete <chat>").description("move a chat to the trash").action(connected(trash));
  chats
    .command("restore <chat>")
    .description("bring a chat back from the trash or the archive")
    .action(connected(restore));
  addMoveCommands(chats);
  program
    .command("stop <chat>")
    .description("stop a chat's running turn, and hold what waits")
    .option("--children", "and every chat below it, with their queued turns and wake-ups")
    .action(connected(stop));
}

async function list({ api, report }: Connection, { project, archived, trash, limit }: ListOptions): Promise<void> {
  const view = trash ? "trash" : archived ? "archived" : "active";
  const id = project === undefined ? null : (await findProject(api, project)).id;
  const chats: Chat[] = await upToLimit((paging) => {
    const query = { ...paging, view } as const;
    return unwrap(id ? api.projects[":id"].chats.$get({ param: { id }, query }) : api.chats.$get({ query }));
  }, limit);
  const names = new Map((await listProjects(api)).map(({ id, name }) => [id, name]));
  const rows = chats.map((chat) => [
    shortId(chat.id),
    localTime(chat.updatedAt),
    chat.status,
    names.get(chat.projectId) ?? "",
    `${chat.starred ? "★ " : ""}${chat.title ?? "(no prompt yet)"}${chat.checkout ? ` (${describeCheckout(chat.checkout)})` : ""}`,
  ]);
  const none = view === "active" ? hint('No chats yet. Start one with `throughline send "hello"`.') : "None.";
  report(chats, rows.length > 0 ? table(["CHAT", "ACTIVE", "STATUS", "PROJECT", "TITLE"], rows) : none);
}

function set(connection: Connection, chat: string, changes: ChatChanges): Promise<void> {
  return change(connection, chat, changes.account === "" ? { ...changes, account: null } : changes);
}

async function change({ api, report }: Connection, name: string, json: ChatChanges): Promise<void> {
  const { id } = await findChat(api, name);
  const chat = await unwrap(api.chats[":id"].$patch({ param: { id }, json }));
  report(chat, `Changed ${shortId(id)}: ${chat.title ?? "(no prompt yet)"}`);
}

async function trash({ api, report }: Connection, name: string): Promise<void> {
  const { id } = await findChat(api, name);
  const queue = await readQueue(api, id);
  await unwrap(api.chats[":id"].$delete({ param: { id } }));
  printCancelled({ cancelled: queue.flatMap(({ prompts }) => prompts) });
  report(await findChat(api, id), `Moved to the trash. Undo it with: ${ownCommand(`chats restore ${shortId(id)}`)}`);
}

async function restore(connection: Connection, name: string): Promise<void> {
  const { id } = await findChat(connection.api, name);
  await unwrap(connection.api.chats[":id"].restore.$post({ param: { id } }));
  await change(connection, id, { archived: false });
}

async function stop(connection: Connection, name: string, { children }: { children?: boolean }): Promise<void> {
  const { api, report } = connection;
  const { id } = await findChat(api, name);
  if (children) {
    const family = await unwrap(api.chats[":id"].family.stop.$post({ param: { id } }));
    printCancelled(family);
    return report(family, "The chat and its children are stopped.");
  }
  const { turn } = await unwrap(api.chats[":id"].hold.$post({ param: { id } }));
  const held = (await readQueue(api, id)).filter((each) => each.held).length;
  const waiting = ` ${plural(held, "message is", "messages are")} held. See: throughline queue ${shortId(id)}`;
  report(turn, `${turn ? `The turn is ${turn.status}.` : "No turn was running."}${held > 0 ? waiting : ""}`);
  await offerToStopChildren(connection, id);
}
