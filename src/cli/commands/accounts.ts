import type { Command } from "commander";
import type { AccountState } from "../../chat/account.ts";
import { unwrap } from "../../server/client.ts";
import { formatExactCost } from "../../wording/amounts.ts";
import { type Connection, connected } from "../connection.ts";
import { hint } from "../hints.ts";
import { localTime, table } from "../output.ts";

export function addAccountCommands(program: Command): void {
  const accounts = program.command("accounts").description("list the Claude accounts, or clear a block");
  accounts.command("list", { isDefault: true }).description("list accounts and their state").action(connected(list));
  accounts.command("unblock <name>").description("try a blocked account again").action(connected(unblock));
  program.command("models").description("list the models that can be used").action(connected(models));
}

async function list({ api, report }: Connection): Promise<void> {
  const { items } = await unwrap(api.accounts.$get({ query: {} }));
  const rows = items.map((account) => [account.name, account.source, stateOf(account)]);
  report(items, table(["ACCOUNT", "FROM", "STATE"], rows));
}

function stateOf({ state, source, blockedBy, blockedUntil }: AccountState): string {
  if (state === "ready") return "ready";
  if (state === "no_key") return `no key: set ${source}`;
  return `blocked (${blockedBy}) until ${blockedUntil ? localTime(blockedUntil) : "its key changes or it is unblocked"}`;
}

async function unblock(connection: Connection, name: string): Promise<void> {
  await unwrap(connection.api.accounts[":name"].unblock.$post({ param: { name: encodeURIComponent(name) } }));
  await list(connection);
}

async function models({ api, report }: Connection): Promise<void> {
  const { items } = await unwrap(api.models.$get({ query: {} }));
  const { defaultModel, providers } = await unwrap(api.status.$get());
  const rows = items.map(({ id, contextTokens, prices }) => [
    id === defaultModel ? `${id} (default)` : id,
    contextTokens,
    prices ? `${formatExactCost(prices.input)} in, ${formatExactCost(prices.output)} out` : "unknown",
  ]);
  const missing = providers.flatMap(({ problem }) => (problem ? [hint(`${problem.detail} ${problem.remedy}`)] : []));
  report(items, [table(["MODEL", "WINDOW", "PER MILLION TOKENS"], rows), ...missing].join("\n"));
}
