import type { Command } from "commander";
import type { AccountState } from "../../chat/account.ts";
import { unwrap } from "../../server/client.ts";
import { shellWord } from "../../wording/command-hints.ts";
import { type Connection, connected } from "../connection.ts";
import { hint } from "../hints.ts";
import { localTime, table } from "../output.ts";
import { linesOfPayers } from "../payers.ts";
import { readKey } from "../read-key.ts";
import { addModelsCommand } from "./models.ts";
import { paramOf, reportTest } from "./providers.ts";

export function addAccountCommands(program: Command): void {
  const accounts = program
    .command("accounts")
    .description("add, test, change and remove Claude accounts, or clear a block");
  accounts
    .command("list", { isDefault: true })
    .description("list accounts, who pays, and each plan's limits")
    .action(connected(list));
  accounts.command("add <name>").description("add one, with an API key from a prompt or stdin").action(connected(add));
  accounts.command("key <name>").description("give it a new key, from a prompt or stdin").action(connected(setKey));
  accounts
    .command("test <name>")
    .description("make one short request")
    .option("-m, --model <model>", "the model to ask; by default the cheapest")
    .action(connected(test));
  accounts.command("remove <name>").description("remove a saved account, with its key").action(connected(remove));
  accounts.command("unblock <name>").description("try a blocked account again").action(connected(unblock));
  addModelsCommand(program);
}

async function list({ api, report }: Connection): Promise<void> {
  const { items } = await unwrap(api.accounts.$get({ query: {} }));
  const rows = items.map((account) => [account.name, account.source, stateOf(account)]);
  const payers = (await unwrap(api.payers.$get({ query: {} }))).items;
  const withPayers = items.map((account) => {
    const { payer = null, limits = [] } = payers.find((state) => state.account === account.name) ?? {};
    return { ...account, payer, limits };
  });
  report(withPayers, [table(["ACCOUNT", "FROM", "STATE"], rows), "", ...linesOfPayers(payers)].join("\n").trimEnd());
}

function stateOf({ name, state, blockedBy, blockedUntil, blockedModels }: AccountState): string {
  if (state === "ready") return "ready";
  if (state === "no_key") return hint(`no key: run \`throughline accounts key ${shellWord(name)}\``);
  const models = blockedModels ? ` for ${blockedModels.join(", ")}` : "";
  return `blocked${models} (${blockedBy}) until ${blockedUntil ? localTime(blockedUntil) : "its key changes or it is unblocked"}`;
}

async function add(connection: Connection, name: string): Promise<void> {
  await unwrap(connection.api.accounts.$post({ json: { name, apiKey: await readKey() } }));
  await list(connection);
}

async function setKey(connection: Connection, name: string): Promise<void> {
  await unwrap(connection.api.accounts[":name"].$patch({ param: paramOf(name), json: { apiKey: await readKey() } }));
  await list(connection);
}

async function test(connection: Connection, name: string, { model }: { model?: string }): Promise<void> {
  const testing = connection.api.accounts[":name"].test.$post({ param: paramOf(name), json: { model } });
  reportTest(connection, await unwrap(testing));
}

async function remove(connection: Connection, name: string): Promise<void> {
  await unwrap(connection.api.accounts[":name"].$delete({ param: paramOf(name) }));
  await list(connection);
}

async function unblock(connection: Connection, name: string): Promise<void> {
  await unwrap(connection.api.accounts[":name"].unblock.$post({ param: paramOf(name) }));
  await list(connection);
}
