import type { Command } from "commander";
import { limits } from "../../chat/limits.ts";
import type { Model } from "../../chat/model.ts";
import { unwrap } from "../../server/client.ts";
import { formatExactCost } from "../../wording/amounts.ts";
import { byProvider } from "../../wording/models.ts";
import { type Connection, connected } from "../connection.ts";
import { hint } from "../hints.ts";
import { table, warn } from "../output.ts";

export function addModelsCommand(program: Command): void {
  program
    .command("models")
    .description("list the models that can be used")
    .argument("[words...]", "only those whose id holds all of these")
    .option("--all", "list every one, and the retired ones too")
    .option("--refresh", "ask the providers for their models first")
    .action(connected(list));
}

async function list(
  { api, report, isInProcess }: Connection,
  words: string[],
  { all, refresh }: { all?: boolean; refresh?: boolean },
): Promise<void> {
  // With no server, nothing else keeps the lists up to date.
  if (refresh || isInProcess) {
    const failed = await unwrap(api.models.refresh.$post({ query: { automatic: String(!refresh) } }));
    for (const { provider, detail } of refresh ? failed.items : [])
      warn(`Provider '${provider}' gave no list of models, so the last known ones are shown: ${detail}`);
  }
  const { items } = await unwrap(api.models.$get({ query: {} }));
  const { defaultModel, providers } = await unwrap(api.status.$get());
  const found = items.filter(({ id }) => words.every((word) => id.toLowerCase().includes(word.toLowerCase())));
  const notes: string[] = [];
  const shown = byProvider(found).flatMap(([provider, own]) => {
    if (all || words.length > 0) return own;
    const current = own.filter(({ id, retirement }) => !retirement || id === defaultModel);
    const first = current.filter(({ id }, index) => index < limits.shownModels || id === defaultModel);
    if (first.length < current.length)
      notes.push(
        `${provider} has ${current.length - first.length} more: \`throughline models ${provider}/\` lists them.`,
      );
    return first;
  });
  const rows = shown.map((model) => [labelOf(model, defaultModel), model.contextTokens, pricesOf(model)]);
  for (const { problem } of providers) if (problem) notes.push(`${problem.detail} ${problem.remedy}`);
  report(found, [table(["MODEL", "WINDOW", "PER MILLION TOKENS"], rows), ...notes.map((it) => hint(it))].join("\n"));
}

function labelOf({ id, retirement, retiresOn }: Model, defaultModel: string): string {
  const retired = retirement?.successor ? `retired: use ${retirement.successor}` : "retired";
  const marks = [id === defaultModel && "default", retirement ? retired : retiresOn && `until ${retiresOn}`].filter(
    Boolean,
  );
  return marks.length > 0 ? `${id} (${marks.join(", ")})` : id;
}

function pricesOf({ prices }: Model): string {
  return prices ? `${formatExactCost(prices.input)} in, ${formatExactCost(prices.output)} out` : "unknown";
}
