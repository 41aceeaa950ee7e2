import type { Command } from "commander";
import { kinds } from "../../chat/reasons.ts";
import type { Stats, Sum } from "../../chat/stats.ts";
import type { Turn } from "../../chat/turn.ts";
import { unwrap } from "../../server/client.ts";
import { formatCost, formatCount, plural } from "../../wording/amounts.ts";
import { billedUsd } from "../../wording/cost.ts";
import { describePayer } from "../../wording/payer.ts";
import { describeImportedCost, describeRefreshes, groupsWithRest } from "../../wording/stats.ts";
import { type Connection, connected } from "../connection.ts";
import { findChat, findProject, readBranch } from "../lookup.ts";
import { costText, localTime, shortId, table } from "../output.ts";
import { brief } from "../wording.ts";

export function addMeterCommands(program: Command): void {
  program
    .command("explain <chat>")
    .description("say how each turn continued, why, and what it cost")
    .action(connected(explain));
  program
    .command("stats")
    .description("sum tokens and estimated cost by reason, project, model and account")
    .option("--since <date>", "from this date or time on, as in 2026-01-31")
    .option("-p, --project <project>", "only this project's turns")
    .option("-c, --chat <chat>", "only this chat's turns")
    .action(connected(stats));
}

async function explain({ api, report }: Connection, name: string): Promise<void> {
  const { turns } = await readBranch(api, (await findChat(api, name)).id);
  const observations = turns.map(({ id, status, continuity, usage, payer }) => ({
    id,
    status,
    continuity,
    usage,
    payer,
  }));
  report(observations, turns.map(explainTurn).join("\n\n") || "This chat has no turns yet.");
}

function explainTurn({ id, status, createdAt, prompts, continuity, usage, payer }: Turn, index: number): string {
  const head = `Turn ${index + 1} (${shortId(id)}) · ${localTime(createdAt)} · ${status}`;
  const prompt = prompts[0] ? `> ${brief(prompts[0].text)}` : "The agent started it by itself.";
  if (!continuity) return `${head}\n  ${prompt}`;
  const { kind, reason, cause, remedy, model, account, attempts, payloadBytes, cacheMiss } = continuity;
  const lines = [
    prompt,
    attempts === 0 ? cause : `${cause}${remedy ? ` ${remedy}` : ""} (${reason})`,
    attempts > 0 && `${kinds[kind]} (${kind})`,
    cacheMiss && `Cache miss: ${cacheMiss.cause} (${cacheMiss.reason})`,
    `${model}${account ? ` on account ${account}` : ""}, ${plural(attempts, "attempt")}, ${formatCount(payloadBytes)} bytes handed to the runtime`,
    `Tokens: ${formatCount(usage.cacheReadTokens)} read from the cache, ${formatCount(usage.uncachedTokens)} uncached ` +
      `(${formatCount(usage.cacheWriteTokens)} written to it), ${formatCount(usage.outputTokens)} out`,
    payer && `Payer: ${describePayer(payer)}`,
    `${usage.planCostUsd > 0 ? "Estimate:" : "Estimated cost"} ${costText(usage)}${usage.firstTokenMs === null ? "" : `, first token after ${usage.firstTokenMs} ms`}`,
  ];
  return [head, ...lines.filter(Boolean)].join("\n  ");
}

async function stats(
  { api, report }: Connection,
  options: { since?: string; project?: string; chat?: string },
): Promise<void> {
  const projectId = options.project && (await findProject(api, options.project)).id;
  const chatId = options.chat && (await findChat(api, options.chat)).id;
  const sums: Stats = await unwrap(api.stats.$get({ query: { since: options.since, projectId, chatId } }));
  const groups = {
    REASON: groupsWithRest(sums, "byReason"),
    PROJECT: groupsWithRest(sums, "byProject"),
    MODEL: groupsWithRest(sums, "byModel"),
    ACCOUNT: groupsWithRest(sums, "byAccount"),
    "CACHE MISS": groupsWithRest(sums, "byCacheMiss"),
    "": [{ ...sums.total, label: "total" }],
  };
  const head = ["TURNS", "CACHED", "UNCACHED", "OUT", "ESTIMATED COST"];
  const showsPlan = sums.total.planCostUsd > 0;
  if (showsPlan) head.push("ON A PLAN, WOULD HAVE COST");
  const cellsOf = (sum: Sum & { label: string }): (string | number)[] =>
    showsPlan ? [...rowOf(sum), formatCost(sum.planCostUsd)] : rowOf(sum);
  const tables = Object.entries(groups).flatMap(([name, rows]) =>
    rows.length > 0 ? [table([name, ...head], rows.map(cellsOf))] : [],
  );
  report(sums, [...tables, describeRefreshes(sums) ?? [], describeImportedCost(sums) ?? []].flat().join("\n\n"));
}

function rowOf(sum: Sum & { label: string }): (string | number)[] {
  const cost = `${formatCost(billedUsd(sum))}${sum.unpricedTurns > 0 ? ` and ${sum.unpricedTurns} unpriced` : ""}`;
  return [sum.label, sum.turns, sum.cacheReadTokens, sum.uncachedTokens, sum.outputTokens, cost];
}
