import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { isInside } from "../../base/paths.ts";
import { stringsIn } from "../../text/claude-files.ts";
import type { SetupScope } from "../runtime.ts";
import { type Fields, fieldsOf, readJson } from "./files.ts";
import { mergedMap, readSettings } from "./settings.ts";

export interface Plugin {
  /** This is `name@marketplace`. */
  id: string;
  name: string;
  root: string;
  manifestFile: string;
  manifest: Fields;
  /** The plugin's files name its folders by these. */
  variables: Record<string, string>;
}

/** Names the files about plugins that cannot be read, with the cause. */
export function unreadablePluginFiles(scope: SetupScope): { file: string; error: string }[] {
  if (!scope.userSetup) return [];
  const files = readPlugins(scope).flatMap(({ root, manifestFile }) => [manifestFile, join(root, ".mcp.json")]);
  return [join(scope.userSetup.claudeFolder, "plugins/installed_plugins.json"), ...files].flatMap((file) => {
    const { error } = readJson(file);
    return error ? { file, error } : [];
  });
}

/** Lists the plugins that are installed for this folder and enabled. */
export function readPlugins(scope: SetupScope): Plugin[] {
  if (!scope.userSetup) return [];
  const folder = join(scope.userSetup.claudeFolder, "plugins");
  const installed = fieldsOf(readJson(join(folder, "installed_plugins.json")).value?.plugins);
  const ids = Object.keys(installed).sort();
  const enabled = ids.length > 0 ? mergedMap(readSettings(scope), "enabledPlugins") : {};
  return ids.flatMap((id) => {
    const installs = [installed[id]].flat().map(fieldsOf);
    const { installPath: root } =
      installs.find(({ projectPath }) => projectPath === scope.ruleSources.projectFolder) ??
      installs.find(({ projectPath }) => projectPath === undefined) ??
      {};
    if (!enabled[id] || typeof root !== "string" || !existsSync(root)) return [];
    const manifestFile = join(root, ".claude-plugin/plugin.json");
    const manifest = readJson(manifestFile).value ?? {};
    const name = typeof manifest.name === "string" ? manifest.name : id.replace(/@[^@]*$/, "");
    const variables = {
      CLAUDE_PLUGIN_ROOT: root,
      CLAUDE_PLUGIN_DATA: join(folder, "data", id.replace(/[^\w-]/g, "-")),
    };
    return { id, name, root, manifestFile, manifest, variables };
  });
}

/** Gives the paths that a field of the manifest names. None may lead out of the plugin. */
export function pathsOf({ root, manifest }: Plugin, field: string): string[] {
  return stringsIn(manifest[field])
    .map((path) => resolve(root, path))
    .filter((path) => isInside(path, root));
}

/** Reads a plugin's servers or hooks: from their usual file, from files that the manifest names, and from itself. */
export function sectionsOf(plugin: Plugin, field: string, usualFile: string): { file: string; content: Fields }[] {
  const files = [...new Set([join(plugin.root, usualFile), ...pathsOf(plugin, field)])];
  const inline = [plugin.manifest[field]].flat().map(fieldsOf);
  return [
    ...files.map((file) => ({ file, content: readJson(file).value ?? {} })),
    ...inline.map((content) => ({ file: plugin.manifestFile, content })),
  ].map(({ file, content }) => ({ file, content: fieldsOf(content[field] ?? content) }));
}
