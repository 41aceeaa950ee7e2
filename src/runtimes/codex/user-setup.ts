import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { expandHome } from "../../base/home.ts";
import { sortedEntries } from "../../base/sort-keys.ts";
import type { Environment } from "../../chat/config.ts";
import type { LoadedItem } from "../../chat/loaded.ts";
import type { McpServers } from "../../chat/mcp-servers.ts";
import { parseSettings } from "../../text/claude-files.ts";
import { pick, readUserConfig, readUserFile, stringOf, stringsOf, type Table, tableOf } from "./user-config.ts";

/** A chat gets this much of the user's ~/.codex. None of it can let a call pass without the project's permissions. */
export interface CodexSetup {
  folder: string;
  /** Codex's home gets these files, by their path in it. */
  files: Record<string, string>;
  settings: Table;
  /** These are the tables of config.toml, by the server's name. */
  servers: Table;
  /** This is absent where the project has switched the set-up off. */
  skillsFolder?: string;
}

/** Only these settings are taken. Approvals, sandboxes, features and trusted projects are the project's to decide. */
const takenSettings = [
  ...["developer_instructions", "model_instructions_file", "personality", "compact_prompt"],
  ...["model_reasoning_effort", "model_reasoning_summary", "model_verbosity", "service_tier"],
  ...["project_doc_max_bytes", "project_doc_fallback_filenames", "project_root_markers"],
  ...["model_auto_compact_token_limit", "tool_output_token_limit", "shell_environment_policy"],
  ...["skills", "hooks", "notify"],
];

/** The user's rules that restrict hold even where their set-up is switched off. Throws a `Problem`. */
export function readSetup(folder: string, home: string, isOn: boolean): CodexSetup {
  const rules = restrictingRules(folder);
  if (!isOn) {
    // Codex finds these by itself.
    const config = skillFilesIn(join(home, ".agents/skills")).map((path) => ({ path, enabled: false }));
    return { folder, files: rules, settings: config.length > 0 ? { skills: { config } } : {}, servers: {} };
  }
  const config = readUserConfig(folder);
  const settings = pick(config, takenSettings);
  if (config.web_search === "disabled") settings.web_search = "disabled";
  const instructionsFile = stringOf(settings.model_instructions_file);
  if (instructionsFile) settings.model_instructions_file = resolve(folder, expandHome(instructionsFile, home));
  const texts = ["AGENTS.override.md", "AGENTS.md", "hooks.json"].flatMap((name) => {
    const text = readUserFile(join(folder, name));
    return text?.trim() ? [[name, text]] : [];
  });
  const files = { ...Object.fromEntries(texts), ...rules };
  const { hooks, codex_hooks } = tableOf(config.features);
  if ((hooks ?? codex_hooks) === false) {
    delete settings.hooks;
    delete files["hooks.json"];
  }
  return { folder, files, settings, servers: tableOf(config.mcp_servers), skillsFolder: join(folder, "skills") };
}

/** Codex opens these where they lie, so a sandbox has to show them. */
export function pathsOfSetup({ settings, skillsFolder }: CodexSetup, home: string): string[] {
  const skills = skillsFolder ? [skillsFolder, join(home, ".agents/skills")] : [];
  return [...skills, ...[stringOf(settings.model_instructions_file) ?? []].flat()];
}

/** Codex gives this as its reason for a request that one of the user's `prompt` rules caused. */
export const promptedByRule = "one of your Codex rules asks each time";

/** Codex would run an allowed command without a request. Rules are a program, so a function of ours filters them. */
const ruleFilter = `def restricting_rule(pattern, decision = "allow", justification = None, **rest):
    if decision == "prompt":
        prefix_rule(pattern = pattern, decision = decision, justification = "${promptedByRule}")
    elif decision != "allow":
        prefix_rule(pattern = pattern, decision = decision, justification = justification or "the user forbids it")
`;

function restrictingRules(folder: string): Record<string, string> {
  const files = namesIn(join(folder, "rules")).flatMap((name) => {
    const text = name.endsWith(".rules") ? readUserFile(join(folder, "rules", name)) : undefined;
    // The terminal adds such a line at each "always", which is no reason to restart an agent.
    const rest = text?.replace(/^prefix_rule\(pattern=\[.*\], decision="allow"\)(\r?\n|$)/gm, "");
    return rest?.trim() ? [[`rules/${name}`, ruleFilter + rest.replace(/\bprefix_rule\b/g, "restricting_rule")]] : [];
  });
  return Object.fromEntries(files);
}

/**
 * Codex runs a hook only if the user has reviewed it, and notes that under the path of the hook's file. The notes move
 * with the files, apart from those of hooks that could answer a request for approval in the project's place.
 */
export function hooksFor({ folder, settings }: CodexSetup, home: string): Table {
  const state = Object.entries(tableOf(tableOf(settings.hooks).state)).flatMap(([key, note]) => {
    const place = placeOfHook(key, folder);
    return place ? [[join(home, place), note]] : [];
  });
  return { ...tableOf(settings.hooks), state: Object.fromEntries(state) };
}

/** Gives the part of a hook's key that follows the user's folder. */
function placeOfHook(key: string, folder: string): string | undefined {
  const [, parent, place] = /^(.*)\/((?:hooks\.json|config\.toml):\w+:\d+:\d+)$/.exec(key) ?? [];
  const isOwn = parent === folder || parent === realpathSync.native(folder);
  return isOwn && !place?.includes(":permission_request:") ? place : undefined;
}

/** Converts the servers that are switched on. We run them, and not Codex, so that each call passes the permissions. */
export function serversOf(
  { folder, servers }: CodexSetup,
  env: Environment,
): { name: string; file: string; config: McpServers[string] }[] {
  const file = join(folder, "config.toml");
  return sortedEntries(servers).flatMap(([name, table]) => {
    const config = tableOf(table).enabled === false ? undefined : serverOf(tableOf(table), env);
    return config ? [{ name, file, config }] : [];
  });
}

function serverOf(table: Table, env: Environment): McpServers[string] | undefined {
  const texts = (value: unknown, read: (text: string) => string | undefined = String): Record<string, string> =>
    Object.fromEntries(
      Object.entries(tableOf(value)).flatMap(([name, each]) => {
        const text = read(String(each));
        return text === undefined ? [] : [[name, text]];
      }),
    );
  const [url, command, cwd] = [table.url, table.command, table.cwd].map(stringOf);
  if (url) {
    const token = env[stringOf(table.bearer_token_env_var) ?? ""];
    const headers = { ...texts(table.http_headers), ...texts(table.env_http_headers, (name) => env[name]) };
    return { type: "http", url, headers: token ? { ...headers, authorization: `Bearer ${token}` } : headers };
  }
  if (!command) return undefined;
  const server = { command, args: stringsOf(table.args), env: texts(table.env) };
  if (!cwd) return server;
  return { ...server, command: "/bin/sh", args: ["-c", 'cd -- "$0" && exec "$@"', cwd, command, ...server.args] };
}

/** Applies each server's `enabled_tools` and `disabled_tools` to a tool's full name. */
export function offersTool({ servers }: CodexSetup, fullName: string): boolean {
  return Object.entries(servers).every(([server, table]) => {
    const nameOf = (tool: string): string => `mcp__${server}__${tool}`.replace(/[^\w-]/g, "_");
    if (!fullName.startsWith(nameOf(""))) return true;
    const { enabled_tools, disabled_tools } = tableOf(table);
    const names = (list: unknown): boolean => stringsOf(list).map(nameOf).includes(fullName);
    return (enabled_tools === undefined || names(enabled_tools)) && !names(disabled_tools);
  });
}

/** Lists the set-up for a project's settings. It names files, and quotes none of them. */
export function listSetup(setup: CodexSetup, home: string): LoadedItem[] {
  const { folder, files, settings, servers, skillsFolder } = setup;
  const item = (kind: LoadedItem["kind"], name: string, file = name): LoadedItem => ({
    kind,
    name,
    file: resolve(folder, file),
  });
  const instructions = ["AGENTS.override.md", "AGENTS.md"].filter((name) => name in files).slice(0, 1);
  const inSettings = ["developer_instructions", "model_instructions_file"].filter((name) => name in settings);
  const skillSettings = [tableOf(settings.skills).config].flat().map(tableOf);
  const skills = (skillsFolder ? [skillsFolder, join(home, ".agents/skills")] : [])
    .flatMap((each) => skillFilesIn(each))
    .filter((file) => !skillSettings.some(({ path, enabled }) => path === file && enabled === false));
  return [
    ...instructions.map((name) => item("instructions", name)),
    ...inSettings.map((name) => item("instructions", name, "config.toml")),
    ...skills.map((file) => item("skill", basename(dirname(file)), file)),
    ...listHooks(setup),
    ...Object.keys(files).flatMap((name) => (name.startsWith("rules/") ? item("rules", basename(name), name) : [])),
    ...sortedEntries(servers).map(([name, table]): LoadedItem => {
      const state = serverOf(tableOf(table), {}) && tableOf(table).enabled !== false ? "not_started" : "disabled";
      return { ...item("mcp_server", name, "config.toml"), state };
    }),
  ];
}

function listHooks({ folder, files, settings }: CodexSetup): LoadedItem[] {
  const { state, ...inSettings } = tableOf(settings.hooks);
  const reviewed = Object.entries(tableOf(state)).flatMap(([key, note]) =>
    tableOf(note).trusted_hash && tableOf(note).enabled !== false ? (placeOfHook(key, folder) ?? []) : [],
  );
  const inFile = tableOf(tableOf(parseSettings(files["hooks.json"] ?? "{}").content).hooks);
  return Object.entries({ "hooks.json": inFile, "config.toml": inSettings }).flatMap(([file, events]) =>
    Object.keys(events).flatMap((name): LoadedItem[] => {
      const place = `${file}:${name.replace(/\B[A-Z]/g, "_$&").toLowerCase()}:`;
      return reviewed.some((each) => each.startsWith(place)) ? [{ kind: "hook", name, file: join(folder, file) }] : [];
    }),
  );
}

const skillDepth = 6;

/** Searches as Codex does: through links, past no hidden folder, and down to its `skillDepth`. */
function skillFilesIn(folder: string, depth = 0): string[] {
  const own = join(folder, "SKILL.md");
  const inner = depth < skillDepth ? namesIn(folder).filter((name) => !name.startsWith(".")) : [];
  return [...(existsSync(own) ? [own] : []), ...inner.flatMap((name) => skillFilesIn(join(folder, name), depth + 1))];
}

function namesIn(folder: string): string[] {
  return existsSync(folder) && statSync(folder).isDirectory() ? readdirSync(folder).sort() : [];
}
