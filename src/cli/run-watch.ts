import { setTimeout as delay } from "node:timers/promises";
import { limits } from "../chat/limits.ts";
import type { TriggerRun } from "../chat/trigger.ts";
import type { FinalStatus } from "../chat/turn.ts";
import { type Client, unwrap } from "../server/client.ts";
import type { Connection } from "./connection.ts";
import { exitCodes } from "./exit-codes.ts";
import { ownCommand } from "./hints.ts";
import { allPages } from "./lookup.ts";
import { costText, shortId, warn } from "./output.ts";

/** Waits while a run's child chats work, which in process would end with the command, and sets the exit code. */
export async function watchRestOfRun({ api }: Connection, started: TriggerRun, chatId: string): Promise<void> {
  for (let isFirstLook = true; ; isFirstLook = false) {
    const run = await findRun(api, started);
    const { chats, wakeUps } = await unwrap(api.chats[":id"].family.$get({ param: { id: chatId } }));
    if (!run || (chats.length === 1 && wakeUps.length === 0)) return;
    if (run.endedAt) {
      process.exitCode = exitCodes[run.status as FinalStatus];
      const cost = run.estimatedCostUsd === null ? "" : ` (${costText(run)})`;
      return warn(`The whole run ended as ${run.status}${cost}. ${run.detail ?? ""}`.trim());
    }
    const awaited = chats.some(({ status }) => status === "waiting") ? "an approval" : wakeUps[0] && "a wake-up";
    if (awaited && !chats.some(({ status }) => status === "running"))
      return warn(`The run waits for ${awaited}. See its chats with: ${ownCommand(`family ${shortId(chatId)}`)}`);
    if (isFirstLook) warn("The run goes on in its child chats.");
    await delay(limits.progressPollMs);
  }
}

/** Returns undefined if later runs have pushed it off the first page. */
async function findRun(api: Client, { id, triggerId }: TriggerRun): Promise<TriggerRun | undefined> {
  const route = api.triggers[":id"].runs;
  const runs = await allPages((query) => unwrap(route.$get({ param: { id: triggerId }, query })), limits.pageItems);
  return runs.find((run) => run.id === id);
}
