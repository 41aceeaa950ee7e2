import type { Command } from "commander";
import { isRestorable, type Turn } from "../../chat/turn.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { describeStarter } from "../../wording/starter.ts";
import { type Connection, connected } from "../connection.ts";
import { allPages, findChat, only } from "../lookup.ts";
import { shortId, table } from "../output.ts";
import { watchTurn } from "../watch-turn.ts";
import { brief } from "../wording.ts";

export function addQueueCommands(program: Command): void {
  const queue = program.command("queue").description("list what waits in a chat, or send, edit or cancel it");
  queue
    .command("list <chat>", { isDefault: true })
    .description("list a chat's queued and held messages")
    .action(connected(list));
  queue
    .command("send <chat> <turn>")
    .description("let a held message start, and show its turn")
    .action(connected(send));
  queue.command("edit <chat> <turn> <prompt...>").description("change a waiting message").action(connected(edit));
  queue.command("cancel <chat> <turn>").description("take a message off the queue").action(connected(cancel));
  queue.command("restore <chat> <turn>").description("put a cancelled message back").action(connected(restore));
}

function turnsOf(api: Client, id: string, open: "true" | "false"): Promise<Turn[]> {
  return allPages((query) => unwrap(api.chats[":id"].turns.$get({ param: { id }, query: { ...query, open } })));
}

/** The oldest comes first. */
export async function readQueue(api: Client, chatId: string): Promise<Turn[]> {
  return (await turnsOf(api, chatId, "true")).filter(({ startedAt }) => !startedAt).reverse();
}

function named(turns: Turn[], name: string): { id: string } {
  const matches = turns.filter(({ id }) => id.startsWith(name));
  return { id: only(matches, "waiting message", name, "queue <chat>").id };
}

async function findQueued(api: Client, chat: string, name: string): Promise<{ id: string }> {
  return named(await readQueue(api, (await findChat(api, chat)).id), name);
}

async function list({ api, report }: Connection, chat: string): Promise<void> {
  const turns = await readQueue(api, (await findChat(api, chat)).id);
  const rows = turns.map(({ id, held, model, startedBy, prompts }) => [
    shortId(id),
    held ? "held" : "queued",
    model,
    `${startedBy ? `(${describeStarter(startedBy)}) ` : ""}${brief(prompts[0]?.text ?? "")}`,
  ]);
  report(turns, rows.length > 0 ? table(["TURN", "STATE", "MODEL", "PROMPT"], rows) : "Nothing is waiting.");
}

async function send(connection: Connection, name: string, turn: string): Promise<void> {
  const { api } = connection;
  const chat = await findChat(api, name);
  const param = named(await readQueue(api, chat.id), turn);
  await watchTurn(connection, chat, await unwrap(api.turns[":id"].release.$post({ param })));
}

async function edit({ api, report }: Connection, chat: string, turn: string, words: string[]): Promise<void> {
  const param = await findQueued(api, chat, turn);
  report(await unwrap(api.turns[":id"].$patch({ param, json: { text: words.join(" ") } })), "Changed.");
}

async function cancel({ api, report }: Connection, chat: string, turn: string): Promise<void> {
  const cancelled = await unwrap(api.turns[":id"].stop.$post({ param: await findQueued(api, chat, turn) }));
  const undo = ` Undo it with: throughline queue restore ${shortId(cancelled.chatId)} ${shortId(cancelled.id)}`;
  report(cancelled, `Cancelled.${isRestorable(cancelled) ? undo : ""}`);
}

async function restore(connection: Connection, name: string, turn: string): Promise<void> {
  const { api, report, isInProcess } = connection;
  const chat = await findChat(api, name);
  const param = named(await turnsOf(api, chat.id, "false"), turn);
  const restored = await unwrap(api.turns[":id"].restore.$post({ param }));
  // With no server, the turn runs in this process and would end with it.
  if (isInProcess && !restored.held) await watchTurn(connection, chat, restored);
  else report(restored, `It is back in the queue, as ${shortId(restored.id)}.`);
}
