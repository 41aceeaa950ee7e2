import { type Command, Option } from "commander";
import type { Project, ProjectChanges } from "../../chat/project.ts";
import { unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { findProject, folderOf, listProjects } from "../lookup.ts";
import { onOrOff, permissionsOption, repeatable } from "../options.ts";
import { shortId, table } from "../output.ts";

type Settings = ProjectChanges & { allow?: string[] };

export function addProjectCommands(program: Command): void {
  const projects = program.command("projects").description("list projects, add one, or change one");
  projects.command("list", { isDefault: true }).description("list projects").action(connected(list));
  withSettings(projects.command("add [folder]"))
    .description("add a folder, by default the current one; its CLAUDE.md, hooks and MCP servers are then trusted")
    .action(connected(add));
  withSettings(projects.command("set <project>"))
    .description("change a project, named by its name, folder or id")
    .option("--path <folder>", "its folder", folderOf)
    .action(connected(set));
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
    .option("--continuity <on|off>", "off gives each turn a throwaway session", onOrOff)
    .option("--wait-for-limits <on|off>", "wait when every account is blocked", onOrOff);
}

async function list({ api, report }: Connection): Promise<void> {
  const projects = await listProjects(api);
  report(
    projects,
    projects.length > 0 ? tableOf(projects) : "No projects yet. Add one with `throughline projects add`.",
  );
}

async function add({ api, report }: Connection, folder: string | undefined, settings: Settings): Promise<void> {
  const project = await unwrap(api.projects.$post({ json: { ...changesOf(settings), path: folderOf(folder ?? ".") } }));
  report(project, tableOf([project]));
}

async function set({ api, report }: Connection, name: string, settings: Settings): Promise<void> {
  const { id } = await findProject(api, name);
  const project = await unwrap(api.projects[":id"].$patch({ param: { id }, json: changesOf(settings) }));
  report(project, tableOf([project]));
}

function changesOf({ allow, ...changes }: Settings): ProjectChanges {
  return { ...changes, allowRules: allow?.filter(Boolean) };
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
