import type { Command } from "commander";
import type { Token } from "../../chat/token.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { hint } from "../hints.ts";
import { findProject, listProjects, named } from "../lookup.ts";
import { repeatable } from "../options.ts";
import { localTime, shortId, table, warn } from "../output.ts";

export function addTokenCommands(program: Command): void {
  const tokens = program.command("tokens").description("make, list and revoke tokens for programs");
  tokens.command("list", { isDefault: true }).description("list tokens").action(connected(list));
  tokens
    .command("add <name>")
    .description("make a token, and print it once")
    .option("--read-only", "it can change nothing")
    .option("-p, --project <project>", "it sees only this project; repeat for more", repeatable)
    .action(connected(add));
  tokens.command("revoke <token>").description("revoke a token, by its name or id").action(connected(revoke));
}

async function listTokens(api: Client): Promise<Token[]> {
  return (await unwrap(api.tokens.$get({ query: {} }))).items;
}

async function list({ api, report }: Connection): Promise<void> {
  const tokens = await listTokens(api);
  const names = new Map((await listProjects(api)).map(({ id, name }) => [id, name]));
  const rows = tokens.map(({ id, name, readOnly, projectIds, createdAt, usedAt }) => [
    shortId(id),
    name,
    readOnly ? "read" : "read, write",
    localTime(createdAt),
    usedAt ? localTime(usedAt) : "never",
    projectIds?.map((each) => names.get(each) ?? "(deleted)").join(", ") ?? "all",
  ]);
  const none = hint("No tokens yet. `throughline tokens add --help` says how to make one.");
  report(tokens, rows.length > 0 ? table(["TOKEN", "NAME", "MAY", "MADE", "USED", "PROJECTS"], rows) : none);
}

async function add(
  { api, report }: Connection,
  name: string,
  { readOnly, project }: { readOnly?: boolean; project?: string[] },
): Promise<void> {
  const projectIds = project && (await Promise.all(project.map(async (each) => (await findProject(api, each)).id)));
  const token = await unwrap(api.tokens.$post({ json: { name, readOnly, projectIds } }));
  report(token, token.secret);
  warn("Copy it now: it is not shown again.");
}

async function revoke({ api, report }: Connection, name: string): Promise<void> {
  const token = named(await listTokens(api), "token", name, "tokens");
  await unwrap(api.tokens[":id"].$delete({ param: { id: token.id } }));
  report(token, `Revoked ${token.name}.`);
}
