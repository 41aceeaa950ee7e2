import { join } from "node:path";
import { stringsIn } from "../../text/claude-files.ts";
import { managedFiles } from "../permissions/settings-files.ts";
import type { SessionStart, SetupScope } from "../runtime.ts";
import { type Fields, fieldsOf, foldersUpToRoot, readJson } from "./files.ts";

export interface SettingsFile {
  file: string;
  content: Fields;
}

export function scopeOf(start: SessionStart, { denyRules } = start.settings): SetupScope {
  const { bound, ruleSources, mcpServers, untrusted, userSetup, withoutSetup } = start;
  return { folder: bound.folder, denyRules, ruleSources, mcpServers, untrusted, userSetup, withoutSetup };
}

/** The home folder's `.claude` is the user's set-up, also where a project works there. */
export function loadsFolderSetup({ folder, untrusted, withoutSetup, ruleSources, userSetup }: SetupScope): boolean {
  return !withoutSetup && untrusted?.isHarmless !== false && (userSetup !== undefined || folder !== ruleSources.home);
}

/** Gives the folders whose `.claude` may be loaded, nearest first. The trust check has seen only the folder itself. */
export function setupFoldersOf(scope: SetupScope): string[] {
  if (!loadsFolderSetup(scope)) return [];
  return scope.untrusted ? [scope.folder] : foldersUpToRoot(scope.folder, scope.ruleSources.home);
}

/** Reads the settings that apply, from the weakest to the strongest. */
export function readSettings(scope: SetupScope): SettingsFile[] {
  const { folder, ruleSources, userSetup } = scope;
  const ofFolder = [
    join(folder, ".claude/settings.json"),
    ...[ruleSources.projectFolder, folder].map((each) => join(each, ".claude/settings.local.json")),
  ];
  const files = [
    ...(userSetup ? [join(userSetup.claudeFolder, "settings.json")] : []),
    ...(loadsFolderSetup(scope) ? ofFolder : []),
    ...managedFiles(),
  ];
  return [...new Set(files)].map((file) => ({ file, content: readJson(file).value ?? {} }));
}

export function mergedMap(settings: SettingsFile[], key: string): Fields {
  return Object.assign({}, ...settings.map(({ content }) => fieldsOf(content[key])));
}

export function mergedList(settings: SettingsFile[], key: string): string[] {
  return settings.flatMap(({ content }) => stringsIn(content[key]));
}
