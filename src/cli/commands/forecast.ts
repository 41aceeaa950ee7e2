import type { Command } from "commander";
import type { Forecast } from "../../chat/forecast.ts";
import { limits } from "../../chat/limits.ts";
import { unwrap } from "../../server/client.ts";
import { formatCost } from "../../wording/amounts.ts";
import { describeCache, describeCompaction } from "../../wording/forecast.ts";
import { byProvider } from "../../wording/models.ts";
import { type Connection, connected } from "../connection.ts";
import { findChat } from "../lookup.ts";
import { table } from "../output.ts";

export function addForecastCommand(program: Command): void {
  program
    .command("forecast <chat> [models...]")
    .description("say what a chat's next request would read from the cache and cost, on each model")
    .action(connected(forecast));
}

async function forecast({ api, report }: Connection, name: string, named: string[]): Promise<void> {
  const chat = await findChat(api, name);
  const all = (await unwrap(api.models.$get({ query: {} }))).items;
  const current = byProvider(all.filter(({ retirement }) => !retirement));
  const usual = [
    ...all.filter(({ id }) => id === chat.model),
    ...current.flatMap(([, own]) => own.slice(0, limits.shownModels)),
  ];
  const models = named.length > 0 ? named : [...new Set(usual.map(({ id }) => id))].slice(0, limits.forecastModels);
  const request = { param: { id: chat.id }, query: { models: models.join() } };
  const { items } = await unwrap(api.chats[":id"].forecast.$get(request));
  const own = items.find(({ model }) => model === chat.model);
  const state = own && describeCache(own, Date.now());
  const lines = [
    table(["MODEL", "CACHED", "UNCACHED", "ESTIMATED INPUT COST", "NOTE"], items.map(rowOf)),
    state && `\n${chat.model}: ${state}`,
    own?.compaction && `Sending /compact first ${describeCompaction(own.compaction)}.`,
  ];
  report(items, lines.filter(Boolean).join("\n"));
}

function rowOf({
  model,
  cacheReadTokens,
  uncachedTokens,
  costUsd,
  isOnPlan,
  fits,
  cacheMiss,
}: Forecast): (string | number)[] {
  const cost = isOnPlan ? "on a plan" : costUsd === null ? "unknown" : formatCost(costUsd);
  return [model, cacheReadTokens, uncachedTokens, cost, fits ? (cacheMiss?.reason ?? "") : "needs a summary to fit"];
}
