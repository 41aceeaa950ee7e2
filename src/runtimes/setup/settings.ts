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

/** Gives the folders whose `.claude` may be loaded, nearest first. The trust check has seen only the folder itself. */
export function setupFoldersOf({ folder, untrusted, withoutSetup, ruleSources, userSetup }: SetupScope): string[] {
  if (withoutSetup || (untrusted && !untrusted.isHarmless)) return [];
  const folders = untrusted ? [folder] : foldersUpToRoot(folder, ruleSources.home);
  return folders.filter((each) => userSetup || each !== ruleSources.home);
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
    ...(setupFoldersOf(scope).length > 0 ? ofFolder : []),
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
