import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { limits } from "../../chat/limits.ts";
import { parseSettings } from "../../text/claude-files.ts";
import { decodeText } from "../../text/decoding.ts";
import { isSignInVariable, pickVariables } from "./sign-in-variables.ts";

export type SettingsContent = Record<string, unknown>;

/** These belong to the account whose folder holds them, so another account must not get them. */
const signInKeys = [
  ...["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper"],
  ...["forceLoginMethod", "forceLoginOrgUUID", "modelOverrides"],
];

/** These would change a chat's model, or let it be driven from elsewhere. */
const overruledKeys = ["model", "fallbackModel", "availableModels", "agent", "remoteControlAtStartup"];

/** These would move the binary's files, or turn off the hooks and the transcript that we depend on. */
const overruledVariables =
  /^(HOME$|THROUGHLINE_|ANTHROPIC_MODEL$|CLAUDE_(\w*CONFIG_DIR|CODE_(SIMPLE|SKIP_PROMPT_HISTORY|PROJECT_DIR_NAME))$)/;

/** A file that cannot be read counts as empty here. The permission policy names its fault at the first tool call. */
export function readSettingsIn(folder: string, name = "settings.json"): SettingsContent {
  try {
    const path = join(folder, name);
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > limits.settingsFileBytes) return {};
    return { ...Object(parseSettings(decodeText(readFileSync(path))).content) };
  } catch {
    return {};
  }
}

export function signInSettingsIn(settings: SettingsContent): SettingsContent {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => signInKeys.includes(key)));
}

/** Gives the settings that every account shares. Deny and ask rules reach the binary anew on each turn instead. */
export function sharedSettingsIn(settings: SettingsContent): SettingsContent {
  const { env, permissions, cleanupPeriodDays, ...rest } = settings;
  const { deny, ask, defaultMode, ...granted } = Object(permissions);
  const kept = Object.entries(rest).filter(([key]) => !signInKeys.includes(key) && !overruledKeys.includes(key));
  return { ...Object.fromEntries(kept), ...(Object.keys(granted).length > 0 && { permissions: granted }) };
}

export function sharedVariablesIn({ env }: SettingsContent): Record<string, string> {
  return pickVariables(env, (name) => !isSignInVariable(name) && !overruledVariables.test(name));
}
