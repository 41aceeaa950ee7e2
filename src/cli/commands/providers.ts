import { type Command, Option } from "commander";
import { dialects, knownServers, providerKinds, type ServerName, serverNames } from "../../chat/known-servers.ts";
import type { NewProvider, ProviderState, TestResult } from "../../chat/provider-settings.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { describeSource } from "../../wording/models.ts";
import { type Connection, connected } from "../connection.ts";
import { exitCodes } from "../exit-codes.ts";
import { hint } from "../hints.ts";
import { repeatable } from "../options.ts";
import { table } from "../output.ts";
import { readKey } from "../read-key.ts";

interface ProviderOptions extends Pick<NewProvider, "kind" | "server" | "dialect"> {
  url?: string;
  model?: string[];
  key?: boolean;
}

export function addProviderCommands(program: Command): void {
  const providers = program
    .command("providers")
    .description("add, test, change and remove providers other than Claude");
  providers.command("list", { isDefault: true }).description("list them, with their sources").action(connected(list));
  withSettings(providers.command("add <name>"))
    .description(`add one; the names ${serverNames.join(", ")} are ready-made`)
    .addOption(new Option("--kind <kind>", "its API; openai-compatible by default").choices(providerKinds))
    .action(connected(add));
  withSettings(providers.command("set <name>"))
    .description("change one; a new URL needs --key or --no-key")
    .option("--all-models", "offer the models that the provider lists")
    .action(connected(set));
  providers
    .command("key <name>")
    .description("give it a new key, from a prompt or stdin")
    .action(connected((connection, name: string) => set(connection, name, { key: true })));
  providers
    .command("test <name>")
    .description("make one short request")
    .option("-m, --model <model>", "the model to ask; by default the cheapest")
    .action(connected(test));
  providers.command("remove <name>").description("remove a saved provider, with its key").action(connected(remove));
}

function withSettings(command: Command): Command {
  return command
    .option("--url <url>", "its address")
    .option("--key", "read its key from a prompt or stdin")
    .option("--no-key", "save no key")
    .option("-m, --model <model>", "offer only this model; repeat for more", repeatable)
    .addOption(new Option("--server <server>", "which OpenAI-compatible server it is").choices(serverNames))
    .addOption(new Option("--dialect <dialect>", "for a server that refuses OpenAI's histories").choices(dialects));
}

export const paramOf = (name: string): { name: string } => ({ name: encodeURIComponent(name) });

async function rowsOf(api: Client, providers: ProviderState[]): Promise<string> {
  const states = (await unwrap(api.status.$get())).providers;
  const rows = providers.map((provider) => {
    const { name, baseUrl, keySource } = provider;
    const state = states.find((each) => each.name === name);
    const offered = state?.problem ? "not set up" : String(state?.models ?? 0);
    return [name, offered, keySource ?? "none", describeSource(provider), baseUrl ?? "the vendor's"];
  });
  return table(["PROVIDER", "MODELS", "KEY", "FROM", "URL"], rows);
}

async function list({ api, report }: Connection): Promise<void> {
  const { items } = await unwrap(api.providers.$get({ query: {} }));
  report(items, await rowsOf(api, items));
}

async function add(connection: Connection, name: string, options: ProviderOptions): Promise<void> {
  const { kind, server, dialect, url: baseUrl, model: models, key } = options;
  const isLocal = knownServers[server ?? (name.toLowerCase() as ServerName)]?.needsKey === false;
  const apiKey = (key ?? !isLocal) ? await readKey(key ? undefined : "API key, if it needs one") : "";
  const json = { name, kind, server, dialect, baseUrl, models, apiKey: key ? apiKey : apiKey || undefined };
  await printSaved(connection, await unwrap(connection.api.providers.$post({ json })));
}

async function set(
  connection: Connection,
  name: string,
  options: ProviderOptions & { allModels?: boolean },
): Promise<void> {
  const { server, dialect, url: baseUrl, model, allModels, key } = options;
  const apiKey = key ? await readKey() : key === false ? null : undefined;
  const json = { server, dialect, baseUrl, models: allModels ? null : model, apiKey };
  await printSaved(connection, await unwrap(connection.api.providers[":name"].$patch({ param: paramOf(name), json })));
}

async function printSaved({ api, report }: Connection, provider: ProviderState): Promise<void> {
  const next = hint(`\`throughline providers test ${provider.name}\` makes one short request.`);
  report(provider, `${await rowsOf(api, [provider])}\n${next}`);
}

async function test(connection: Connection, name: string, { model }: { model?: string }): Promise<void> {
  const testing = connection.api.providers[":name"].test.$post({ param: paramOf(name), json: { model } });
  reportTest(connection, await unwrap(testing));
}

export function reportTest({ report }: Connection, result: TestResult): void {
  const { model, problem } = result;
  report(result, problem ? `${problem.detail} ${hint(problem.remedy)}` : `${model} answered.`);
  if (problem) process.exitCode = exitCodes.failed;
}

async function remove(connection: Connection, name: string): Promise<void> {
  await unwrap(connection.api.providers[":name"].$delete({ param: paramOf(name) }));
  await list(connection);
}
