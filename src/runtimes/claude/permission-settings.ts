import { join } from "node:path";
import type { HookCallback, Options, PermissionMode, SettingSource } from "@anthropic-ai/claude-agent-sdk/core";
import type { Permissions } from "../../chat/project.ts";
import { type RuleScope, readRestrictions, withRealPath } from "../permissions/settings-files.ts";
import type { SetupScope, TurnSettings } from "../runtime.ts";
import type { Untrusted } from "../untrusted.ts";
import { projectFolderName } from "./config.ts";
import type { ConfigFolder } from "./config-folder.ts";

/** The binary refuses bypassPermissions to root, so `allow` is left to our own policy. */
export function permissionModeOf(permissions: Permissions): PermissionMode {
  return permissions === "ask" || permissions === "allow" ? "default" : permissions;
}

/** Allows access to what the binary keeps for a folder: the agent's memory, and results that were too long to show. */
export function rulesForOwnFiles(configFolder: string, folder: string): string[] {
  return withRealPath(join(configFolder, "projects"))
    .map((path) => join(path, projectFolderName(folder)))
    .flatMap((own) => [`Read(/${own}/memory/**)`, `Edit(/${own}/memory/**)`, `Read(/${own}/*/tool-results/**)`]);
}

/** Allows reading the files that the user's skills and plugins bring along, as the binary does. */
export function rulesForSetupFiles({ path, plugins }: ConfigFolder): string[] {
  const caches = [join(path, "plugins"), plugins ?? []].flat().map((folder) => join(folder, "cache"));
  const folders = [join(path, "skills"), ...caches].flatMap((folder) => withRealPath(folder));
  return folders.map((folder) => `Read(/${folder}/**)`);
}

/** The binary needs the rules too, for what is no tool call: a prompt's `@file`, or a slash command's shell lines. */
export function rulesForBinary(start: RuleScope, settings: TurnSettings): Record<"allow" | "ask" | "deny", string[]> {
  const allow = settings.permissions === "plan" ? [] : settings.allowRules;
  try {
    const { ask, deny } = readRestrictions(start, settings.denyRules);
    const textsOf = (rules: typeof deny): string[] => [...new Set(rules.flatMap(({ portable }) => portable))];
    return { allow, ask: textsOf(ask), deny: textsOf(deny) };
  } catch {
    // Every tool call is then refused with the cause.
    return { allow: [], ask: [], deny: [...settings.denyRules, "Read(//**)"] };
  }
}

/**
 * Without "project" and "local", the binary reads none of the folder's settings, MCP servers, commands, skills or
 * CLAUDE.md.
 */
export function settingSourcesFor({
  untrusted,
  userSetup,
}: Pick<SetupScope, "untrusted" | "userSetup">): SettingSource[] {
  const ofFolder: SettingSource[] = untrusted && !untrusted.isHarmless ? [] : ["project", "local"];
  return userSetup ? ["user", ...ofFolder] : ofFolder;
}

/** The binary reloads files that change under it, and nobody has checked those. The next turn does. */
export function withoutReloading(hooks: Options["hooks"], untrusted: Untrusted | undefined): Options["hooks"] {
  const refuse: HookCallback = async (input) =>
    input.hook_event_name === "ConfigChange" && input.source !== "user_settings"
      ? { decision: "block", reason: "The folder is not trusted." }
      : {};
  return untrusted ? { ...hooks, ConfigChange: [{ hooks: [refuse] }] } : hooks;
}
