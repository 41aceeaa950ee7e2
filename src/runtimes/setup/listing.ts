import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { LoadedItem } from "../../chat/loaded.ts";
import { permissionsIn } from "../../text/claude-files.ts";
import { settingsFilesOf } from "../permissions/settings-files.ts";
import type { SetupScope } from "../runtime.ts";
import { fieldsOf, readJson } from "./files.ts";
import { readInstructions } from "./instructions.ts";
import { textIn } from "./markdown.ts";
import { checkServer, readMcpServers, unreadableServerFiles } from "./mcp-servers.ts";
import { readPlugins, sectionsOf, unreadablePluginFiles } from "./plugins.ts";
import { readSettings } from "./settings.ts";
import { type Definition, readSkills, readSubagents } from "./skills.ts";

// A hook's command and a server's settings may hold secrets, so no list has them.

/** Lists the rules and servers of every runtime that uses our own MCP client. */
export function listSharedSetup(scope: SetupScope): LoadedItem[] {
  return [...listRules(scope), ...listServers(scope, true)];
}

export function listAiSdkSetup(scope: SetupScope): LoadedItem[] {
  return [...listPrompts(scope, true), ...listSharedSetup(scope)];
}

/** The whole binary runs inside a sandbox, which hides the home folder. */
export function listClaudeSetup(given: SetupScope): LoadedItem[] {
  const scope = given.isSandboxed ? { ...given, userSetup: undefined } : given;
  return [
    ...listPrompts(scope, false),
    ...readSubagents(scope).map(itemOf),
    ...listHooks(scope),
    ...listRules(scope),
    ...listServers(scope, false),
  ];
}

function listPrompts(scope: SetupScope, readsAgentsFiles: boolean): LoadedItem[] {
  return [
    ...readInstructions(scope, readsAgentsFiles).map(
      ({ name, file, error }): LoadedItem => ({ kind: "instructions", name, file, ...failure(error) }),
    ),
    ...readSkills(scope).map(itemOf),
    ...unreadablePluginFiles(scope).map(
      ({ file, error }): LoadedItem => ({ kind: "plugin", name: basename(file), file, ...failure(error) }),
    ),
    ...readPlugins(scope).map(
      ({ id, root, manifest }): LoadedItem => ({
        kind: "plugin",
        name: id,
        file: root,
        detail: textIn(manifest.description) || undefined,
      }),
    ),
  ];
}

function itemOf({ kind, name, file, description, error }: Definition): LoadedItem {
  return { kind, name, file, detail: description || undefined, ...failure(error) };
}

function failure(error: string | undefined): Pick<LoadedItem, "state" | "detail"> {
  return error ? { state: "failed", detail: error } : {};
}

export function listHooks(scope: SetupScope): LoadedItem[] {
  const settings = readSettings(scope);
  const areOff = settings.findLast(({ content }) => "disableAllHooks" in content)?.content.disableAllHooks === true;
  const sections = [
    ...settings.map(({ file, content }) => ({ file, content: fieldsOf(content.hooks) })),
    ...readPlugins(scope).flatMap((plugin) => sectionsOf(plugin, "hooks", "hooks/hooks.json")),
  ];
  return (areOff ? [] : sections).flatMap(({ file, content }) =>
    Object.entries(content).flatMap(([name, groups]) =>
      (Array.isArray(groups) ? groups : []).map((group): LoadedItem => {
        const matcher = textIn(fieldsOf(group).matcher);
        return { kind: "hook", name, file, detail: matcher ? `For ${matcher}` : undefined };
      }),
    ),
  );
}

function listRules({ folder, ruleSources, untrusted }: SetupScope): LoadedItem[] {
  const files = settingsFilesOf({ bound: { folder }, ruleSources, untrusted }).filter(({ path }) => existsSync(path));
  return files.flatMap(({ path: file, grants }): LoadedItem[] => {
    const { value, error } = readJson(file);
    if (error) return [{ kind: "rules", name: basename(file), file, ...failure(error) }];
    const { deny, ask, allow } = permissionsIn(value);
    const counts = Object.entries({ deny, ask, allow: grants ? allow : [] }).filter(([, rules]) => rules.length > 0);
    const name = counts.map(([kind, rules]) => `${rules.length} ${kind}`).join(", ");
    return name ? [{ kind: "rules", name, file }] : [];
  });
}

function listServers(scope: SetupScope, usesOurClient: boolean): LoadedItem[] {
  const kind = "mcp_server" as const;
  return [
    ...unreadableServerFiles(scope).map(({ file, error }) => ({ kind, name: basename(file), file, ...failure(error) })),
    ...readMcpServers(scope).map((found): LoadedItem => {
      const checked = usesOurClient ? checkServer(found) : found.refusal;
      const report = checked && "state" in checked ? checked : { state: "not_started" as const };
      return { kind, name: found.name, file: found.file, ...report };
    }),
  ];
}
