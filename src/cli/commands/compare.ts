import type { Command } from "commander";
import type { ComparedTurn } from "../../chat/comparison.ts";
import { Problem } from "../../chat/problem.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import { unwrap } from "../../server/client.ts";
import { describeChoice } from "../../wording/forecast.ts";
import { ApprovalQueue } from "../ask-user.ts";
import { listChanges } from "../change-report.ts";
import { type Connection, connected } from "../connection.ts";
import { eventsOf } from "../events.ts";
import { exitCodes } from "../exit-codes.ts";
import { ownCommand } from "../hints.ts";
import { findChat } from "../lookup.ts";
import { repeatable } from "../options.ts";
import { costText, shortId, table, warn } from "../output.ts";
import { upload } from "./send.ts";

interface CompareOptions {
  model?: string[];
  attach?: string[];
  key?: string;
  dryRun?: boolean;
}

export function addCompareCommands(program: Command): void {
  program
    .command("compare <chat> [prompt...]")
    .description("send one prompt to several models, each in a fork; without a prompt, show the last comparison")
    .option("-m, --model <model>", "a model to compare; give two to four", repeatable)
    .option("-a, --attach <file>", "an image, a PDF or a text file; repeat it for more", repeatable)
    .option("--key <key>", "an idempotency key: a repeat with it starts nothing new")
    .option("--dry-run", "only forecast the cost")
    .action(connected(compare));
  program
    .command("keep <chat>")
    .description("go on in this fork of a comparison, and archive the others")
    .action(connected(keep));
}

async function compare(connection: Connection, name: string, words: string[], options: CompareOptions): Promise<void> {
  const { api, report } = connection;
  const param = { id: (await findChat(api, name)).id };
  const [route, text, models] = [api.chats[":id"], words.join(" "), options.model];
  if (!text && !models) return void (await show(connection, (await unwrap(route.comparison.$get({ param }))).items));
  if (!models) throw new Problem("invalid", "Compare which models?", "Give --model two to four times.");
  const files = await Promise.all((options.attach ?? []).map((path) => upload(api, path)));
  const query = {
    models: models.join(),
    promptBytes: Buffer.byteLength(text),
    files: files.map(({ hash }) => hash).join(),
  };
  const forecasts = (await unwrap(route.forecast.$get({ param, query }))).items;
  const forecast = table(
    ["MODEL", "FIRST REQUEST"],
    forecasts.map((each) => [each.model, describeChoice(each)]),
  );
  if (options.dryRun) return report(forecasts, forecast);
  warn(forecast);
  const header = options.key === undefined ? {} : { "idempotency-key": options.key };
  const { items } = await unwrap(route.compare.$post({ param, header, json: { text, models, files } }));
  await waitForAll(connection, items);
  const turns = await show(connection, items);
  if (!turns.some(({ status }) => status === "done")) process.exitCode = exitCodes.failed;
}

function readTurns({ api }: Connection, items: ComparedTurn[]): Promise<Turn[]> {
  return Promise.all(items.map(({ turnId }) => unwrap(api.turns[":id"].$get({ param: { id: turnId }, query: {} }))));
}

async function waitForAll(connection: Connection, items: ComparedTurn[]): Promise<void> {
  const { api } = connection;
  const approvals = new ApprovalQueue(connection);
  async function follow({ chatId, turnId, model }: ComparedTurn): Promise<void> {
    const { lastEventId } = await findChat(api, chatId);
    if (hasEnded(await unwrap(api.turns[":id"].$get({ param: { id: turnId }, query: {} })))) return;
    const pending = (await unwrap(api.approvals.$get({ query: { chatId } }))).items;
    for (const approval of pending) approvals.update(approval);
    for await (const event of eventsOf(api, chatId, lastEventId)) {
      if (event.type === "approval") {
        if (event.approval.status === "pending") warn(`${model} needs an answer.`);
        approvals.update(event.approval);
      }
      if (event.type === "turn" && event.turn.id === turnId && hasEnded(event.turn))
        return warn(`${model}: ${event.turn.status}`);
    }
  }
  const stop = (): void => {
    for (const { turnId } of items) api.turns[":id"].stop.$post({ param: { id: turnId } }).catch(() => {});
  };
  process.once("SIGINT", stop).once("SIGTERM", stop).once("SIGHUP", stop);
  try {
    await Promise.all(items.map(follow));
  } finally {
    process.off("SIGINT", stop).off("SIGTERM", stop).off("SIGHUP", stop);
    approvals.close();
  }
}

async function show(connection: Connection, items: ComparedTurn[]): Promise<Turn[]> {
  const { api, report } = connection;
  const turns = await readTurns(connection, items);
  const sections = turns.map(async ({ id, model, reply, error }) => {
    const changes = await unwrap(api.turns[":id"].changes.$get({ param: { id }, query: {} })).catch(() => null);
    const files = changes?.files.length ? listChanges(changes) : null;
    return [`## ${model}`, reply, error && `${error.detail} ${error.remedy}`, files].filter(Boolean).join("\n");
  });
  const rows = turns.map(({ chatId, model, status, startedAt, endedAt, usage }) => {
    const time = startedAt && endedAt ? `${((Date.parse(endedAt) - Date.parse(startedAt)) / 1000).toFixed(1)} s` : "";
    return [shortId(chatId), model, status, time, costText(usage)];
  });
  const summary = table(["CHAT", "MODEL", "STATUS", "TIME", "ESTIMATED COST"], rows);
  const next = `See one's changes with: ${ownCommand("diff CHAT")}\nKeep one with: ${ownCommand("keep CHAT")}`;
  const value = items.map((item, index) => ({ ...item, turn: turns[index] }));
  report(value, [...(await Promise.all(sections)), summary, next].join("\n\n"));
  return turns;
}

async function keep({ api, report }: Connection, name: string): Promise<void> {
  const { id } = await findChat(api, name);
  const chat = await unwrap(api.chats[":id"].keep.$post({ param: { id } }));
  const place = chat.worktree ?? "the project's folder";
  report(chat, `Kept. Its files are in ${place}.\nGo on with: ${ownCommand(`send --chat ${shortId(id)}`)}`);
}
