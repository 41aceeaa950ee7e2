import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import type { LoadedItem } from "../../chat/loaded.ts";
import { type McpServers, parseMcpServers } from "../../chat/mcp-servers.ts";
import { Problem } from "../../chat/problem.ts";
import type { NewProject, Project, ProjectChanges } from "../../chat/project.ts";
import { unwrap } from "../../server/client.ts";
import { readText } from "../../setup/data-folder.ts";
import { groupByKind, nothingLoaded, serverStates, sourceOf } from "../../wording/loaded.ts";
import { describeErased } from "../change-report.ts";
import { requireConsent } from "../confirm.ts";
import { type Connection, connected } from "../connection.ts";
import { hint } from "../hints.ts";
import { findProject, folderOf, listProjects } from "../lookup.ts";
import { onOrOff, permissionsOption, repeatable } from "../options.ts";
import { shortId, table, warn } from "../output.ts";
import { warnOfRetired } from "../retired-models.ts";
import { describeSetup } from "../wording.ts";

type Settings = ProjectChanges & { allow?: string[]; deny?: string[]; mcp?: string };

export function addProjectCommands(program: Command): void {
  const projects = program.command("projects").description("list, add, change or delete projects");
  projects.command("list", { isDefault: true }).description("list projects").action(connected(list));
  withSettings(projects.command("add [folder]"))
    .description("add a folder, by default the current one; its CLAUDE.md, hooks and MCP servers are then trusted")
    .action(
      connected((connection, folder: string | undefined, settings: Settings) =>
        add(connection, { path: folderOf(folder ?? ".") }, settings),
      ),
    );
  withSettings(projects.command("new <name>"))
    .description("start a notebook: a project in a new folder that Throughline keeps")
    .action(connected((connection, name: string, settings: Settings) => add(connection, { name }, settings)));
  withSettings(projects.command("clone <url>"))
    .description("clone a git repository; its CLAUDE.md, hooks and MCP servers are then trusted")
    .action(
      connected((connection, url: string, settings: Settings) =>
        add(connection, { url: existsSync(url) ? folderOf(url) : url }, settings),
      ),
    );
  withSettings(projects.command("set <project>"))
    .description("change a project, named by its name, folder or id")
    .option("--path <folder>", "its folder", folderOf)
    .action(connected(set));
  projects
    .command("trust <project>")
    .description("show what a project's folder would run, and trust it")
    .option("--revoke", "go on without the folder's hooks, MCP servers and allow rules")
    .option("-y, --yes", "do not ask")
    .action(connected(trust));
  projects
    .command("loaded <project>")
    .description("list what a project's agents load and from where, with each MCP server's state")
    .option("--provider <name>", "list it for this provider alone")
    .action(connected(loaded));
  projects
    .command("delete <project>")
    .description("delete a project and erase its chats, for good; its files stay")
    .option("--files", "also delete the folder of a notebook or a clone")
    .option("-y, --yes", "do not ask")
    .action(connected(remove));
}

function withSettings(command: Command): Command {
  return command
    .option("--name <name>", "its name")
    .option("-m, --model <model>", "the model of new chats")
    .addOption(permissionsOption())
    .addOption(
      new Option("--drive-mode <mode>", "batch closes the agent after each turn").choices(["session", "batch"]),
    )
    .option("--instructions <text>", "told to the agent in every chat")
    .option(
      "--allow <rule>",
      "replace the calls that never ask, as in 'Bash(npm test *)'; repeat it for more",
      repeatable,
    )
    .option("--deny <rule>", "replace the calls that are refused, as in 'Read(./.env)'; repeat it for more", repeatable)
    .option("--mcp <file>", "replace its MCP servers with those of a file in the form of .mcp.json")
    .option("--continuity <on|off>", "off gives each turn a throwaway session", onOrOff)
    .option("--sandbox <on|off>", "confine the agent to the folder, with bubblewrap", onOrOff)
    .option("--user-setup <on|off>", "off leaves out your own instructions, skills, hooks and MCP servers", onOrOff)
    .option("--keep-warm <on|off>", "off never refreshes a chat's cache", onOrOff)
    .option("--setup-command <command>", "run once in each new worktree; an empty one removes it")
    .option("--start-in-worktree <on|off>", "give each new chat a git worktree", onOrOff)
    .option("--worktree-base <branch>", "the branch that worktrees start from; an empty one follows the folder")
    .option("--wait-for-limits <on|off>", "wait when every account is blocked", onOrOff);
}

async function list({ api, report }: Connection): Promise<void> {
  const projects = await listProjects(api);
  report(
    projects,
    projects.length > 0 ? tableOf(projects) : hint("No projects yet. Add one with `throughline projects add`."),
  );
  await warnOfRetired(api, "projects", projects);
}

async function add({ api, report }: Connection, source: NewProject, settings: Settings): Promise<void> {
  const project = await unwrap(api.projects.$post({ json: { ...changesOf(settings), ...source } }));
  report(project, tableOf([project]));
  await warnOfRetired(api, "projects", [project]);
}

async function set({ api, report }: Connection, name: string, settings: Settings): Promise<void> {
  const { id } = await findProject(api, name);
  const project = await unwrap(api.projects[":id"].$patch({ param: { id }, json: changesOf(settings) }));
  report(project, tableOf([project]));
  await warnOfRetired(api, "projects", [project]);
}

async function trust(
  { api, report }: Connection,
  name: string,
  options: { revoke?: boolean; yes?: boolean },
): Promise<void> {
  const param = { id: (await findProject(api, name)).id };
  const trusted = !options.revoke;
  if (trusted) {
    warn(describeSetup(await unwrap(api.projects[":id"].setup.$get({ param }))));
    await requireConsent("Trust this folder?", options);
  }
  const project = await unwrap(api.projects[":id"].$patch({ param, json: { trusted } }));
  report(project, `${project.path} is ${trusted ? "trusted" : "not trusted"}.`);
}

async function loaded({ api, report }: Connection, name: string, options: { provider?: string }): Promise<void> {
  const param = { id: (await findProject(api, name)).id };
  const all = (await unwrap(api.projects[":id"].loaded.$get({ param }))).providers;
  const providers = all.filter(({ provider }) => provider === (options.provider ?? provider));
  if (providers.length === 0) {
    const remedy = `Choose one of ${all.map(({ provider }) => provider).join(", ")}.`;
    throw new Problem("invalid", `No provider '${options.provider}' is ready for use.`, remedy);
  }
  report({ providers }, providers.map(({ provider, items }) => `On ${provider}:\n${listOf(items)}`).join("\n\n"));
}

function listOf(loadedItems: LoadedItem[]): string {
  const stateOf = ({ state, detail }: LoadedItem): string =>
    state ? [serverStates[state], detail].filter(Boolean).join(": ") : "";
  const rows = groupByKind(loadedItems).flatMap(({ title, items }) =>
    items.map((item, index) => [index === 0 ? title : "", item.name, sourceOf(item), stateOf(item)]),
  );
  return rows.length > 0 ? table(["KIND", "NAME", "FROM", "STATE"], rows) : nothingLoaded;
}

async function remove(
  { api, report }: Connection,
  name: string,
  options: { files?: boolean; yes?: boolean },
): Promise<void> {
  const project = await findProject(api, name);
  const files = options.files ? `, and delete ${project.path}` : "";
  await requireConsent(`Erase ${project.name} and all its chats for good${files}?`, options);
  const query = { files: options.files ? "delete" : "keep" } as const;
  const erased = await unwrap(api.projects[":id"].$delete({ param: { id: project.id }, query }));
  report(erased, describeErased(erased));
}

function changesOf({ allow, deny, mcp, ...changes }: Settings): ProjectChanges {
  const mcpServers = mcp === undefined ? undefined : readMcpServers(mcp);
  for (const name of ["setupCommand", "worktreeBase"] as const) if (changes[name] === "") changes[name] = null;
  return { ...changes, allowRules: allow?.filter(Boolean), denyRules: deny?.filter(Boolean), mcpServers };
}

function readMcpServers(file: string): McpServers {
  const text = readText(file);
  if (text === null) throw new Problem("invalid", `There is no file ${file}.`, "Check the path after --mcp.");
  return parseMcpServers(text);
}

function tableOf(projects: Project[]): string {
  const rows = projects.map(({ id, name, permissions, driveMode, path }) => [
    shortId(id),
    name,
    permissions,
    driveMode,
    path,
  ]);
  return table(["PROJECT", "NAME", "PERMISSIONS", "MODE", "FOLDER"], rows);
}
