import { Argument, type Command } from "commander";
import { limits } from "../../chat/limits.ts";
import type { SelfDrivingChanges } from "../../chat/self-driving.ts";
import { unwrap } from "../../server/client.ts";
import { formatExactCost } from "../../wording/amounts.ts";
import { descendantsOf, isAtWork } from "../../wording/family-tree.ts";
import { type Connection, connected } from "../connection.ts";
import { ownCommand } from "../hints.ts";
import { findChat, findProject, only } from "../lookup.ts";
import { dollarAmount, integerFrom } from "../options.ts";
import { costText, localTime, shortId, table, warn } from "../output.ts";
import { brief } from "../wording.ts";

export function addSelfDrivingCommands(program: Command): void {
  program
    .command("self-driving <project>")
    .description("let a project's agents start child chats and wake themselves, or show whether they may")
    .addArgument(new Argument("[state]").choices(["on", "off"]))
    .option("--max-depth <number>", "1 allows children, 2 grandchildren", integerFrom(0, limits.familyDepth))
    .option("--max-children <number>", "of one chat, in one root run", integerFrom(0, limits.childrenPerRootRun))
    .option("--max-turns <number>", "messages and wake-ups in one root run", integerFrom(0, limits.turnsPerRootRun))
    .option("--max-usd <usd>", "the most that one root run may cost", dollarAmount)
    .action(connected(configure));
  program
    .command("family <chat>")
    .description("show a chat's tree of parent and child chats, and their wake-ups")
    .option("--cancel <wake-up>", "cancel a wake-up first")
    .action(connected(showFamily));
}

async function configure(
  { api, report }: Connection,
  name: string,
  state: string | undefined,
  caps: SelfDrivingChanges,
): Promise<void> {
  const { id, name: projectName } = await findProject(api, name);
  const route = api.projects[":id"]["self-driving"];
  const json = state ? { ...caps, enabled: state === "on" } : caps;
  const param = { id };
  const now = await (Object.keys(json).length > 0
    ? unwrap(route.$patch({ param, json }))
    : unwrap(route.$get({ param })));
  const each = `depth ${now.maxDepth}, ${now.maxChildren} children a chat, ${now.maxTurns} turns, ${formatExactCost(now.maxUsd)}`;
  report(now, `Self-driving is ${now.enabled ? "on" : "off"} in ${projectName}.\nCaps of each root run: ${each}.`);
}

async function showFamily({ api, report }: Connection, name: string, { cancel }: { cancel?: string }): Promise<void> {
  const param = { id: (await findChat(api, name)).id };
  const family = await unwrap(api.chats[":id"].family.$get({ param }));
  if (cancel !== undefined) {
    const matches = family.wakeUps.filter(({ id }) => id.startsWith(cancel));
    const { id, chatId } = only(matches, "wake-up", cancel, "family <chat>");
    await unwrap(api.chats[":id"]["wake-ups"][":wakeUpId"].$delete({ param: { id: chatId, wakeUpId: id } }));
    family.wakeUps = family.wakeUps.filter((wakeUp) => wakeUp.id !== id);
  }
  const chats = family.chats.map(({ id, status, depth, title, ...cost }) => [
    shortId(id),
    status,
    costText(cost),
    `${"· ".repeat(depth)}${title ?? "(no prompt yet)"}`,
  ]);
  const wakeUps = family.wakeUps.map(({ id, chatId, dueAt, text }) => [
    shortId(id),
    shortId(chatId),
    localTime(dueAt),
    brief(text),
  ]);
  const tables = [table(["CHAT", "STATUS", "COST", "TITLE"], chats)];
  if (wakeUps.length > 0) tables.push(table(["WAKE-UP", "CHAT", "DUE", "NOTE"], wakeUps));
  report(family, tables.join("\n\n"));
}

/** This runs after a parent alone was stopped. */
export async function offerToStopChildren({ api }: Connection, id: string): Promise<void> {
  const family = await unwrap(api.chats[":id"].family.$get({ param: { id } }));
  const atWork = descendantsOf(family, id).filter(isAtWork).length;
  if (atWork === 0) return;
  warn(`Child chats still at work: ${atWork}. Stop them too with: ${ownCommand(`stop ${shortId(id)} --children`)}`);
}
