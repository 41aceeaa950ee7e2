import { randomUUID } from "node:crypto";
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { digest } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import type { Account, UserSetup } from "../runtime.ts";
import { namesIn } from "../setup/files.ts";
import type { ClaudeConfig } from "./config.ts";
import { readSettingsIn, type SettingsContent, sharedSettingsIn, sharedVariablesIn } from "./settings.ts";
import { stateFileOf } from "./sign-in.ts";
import { secretVariables } from "./sign-in-variables.ts";

// The binary rewrites the settings in its config folder, even through a link, and has one folder for a set-up, a login
// and transcripts. So it runs in a folder of ours that joins the user's set-up to an account's transcripts.

const setupEntries = [
  ...["CLAUDE.md", "rules", "skills", "commands", "agents", "output-styles", "workflows"],
  ...["agent-memory", "hooks", "keybindings.json"],
];

/** These hold a chat's words, so they stay in the account's folder, where erasing a chat looks for them. */
const chatEntries = ["projects", "plans", "tasks", "file-history", "session-env"];

export interface ConfigFolder {
  path: string;
  /** These are the variables of the user's settings, apart from those that sign in. */
  env: Record<string, string>;
  /** The user's plugins lie here. */
  plugins?: string;
}

/** Brings the folder that the binary is to run in up to date. */
export function prepareConfigFolder(config: ClaudeConfig, account: Account | null, setup?: UserSetup): ConfigFolder {
  const own = account?.configFolder ?? config.configFolder;
  const users = setup && existsSync(setup.claudeFolder) ? setup.claudeFolder : null;
  const stateFile = sharedStateFileOf(config, account);
  if (!users && !stateFile && !account?.configFolder) return { path: own, env: {} };

  const path = join(joinedFoldersOf(config), digest(own, users, stateFile).slice(0, 12));
  mkdirSync(path, { recursive: true, mode: 0o700 });
  for (const name of chatEntries) {
    mkdirSync(join(own, name), { recursive: true, mode: 0o700 });
    link(join(path, name), join(own, name));
  }
  const sourceOf = (name: string): string | undefined =>
    [users, own].flatMap((folder) => (folder ? join(folder, name) : [])).find(existsSync);
  if (stateFile) {
    link(join(path, ".claude.json"), stateFile);
    // The binary would keep copies of that file, login and all, in a folder of this name.
    if (existsSync(join(path, "backups/"))) rmSync(join(path, "backups"), { recursive: true, force: true });
    writeIfChanged(join(path, "backups"), "");
  }
  // A session without the set-up reads none of the rest, and may share this folder with one that does.
  if (!setup) return { path, env: {} };

  for (const name of setupEntries) link(join(path, name), sourceOf(name));
  const settings = { ...readSettingsIn(own), ...(users && readSettingsIn(users)) };
  writeIfChanged(join(path, "settings.json"), JSON.stringify(sharedSettingsIn(settings)));
  const plugins = sourceOf("plugins");
  copyPluginLists(plugins, join(path, "plugins"));
  const env = { ...(plugins && { CLAUDE_CODE_PLUGIN_SEED_DIR: plugins }), ...sharedVariablesIn(settings) };
  return { path, env, plugins };
}

/**
 * The binary updates and clears out its own folder of plugins, but only reads a "seed" folder. So it gets the user's as
 * a seed, and copies of the lists, whose paths lead there.
 */
function copyPluginLists(from: string | undefined, to: string): void {
  link(to, undefined);
  mkdirSync(to, { recursive: true, mode: 0o700 });
  if (!from) return;
  writeIfChanged(
    join(to, "installed_plugins.json"),
    JSON.stringify({ version: 2, plugins: {}, ...readSettingsIn(from, "installed_plugins.json") }),
  );
  const known = Object.entries(readSettingsIn(from, "known_marketplaces.json"));
  const fixed = Object.fromEntries(known.map(([name, entry]) => [name, { ...Object(entry), autoUpdate: false }]));
  writeIfChanged(join(to, "known_marketplaces.json"), JSON.stringify(fixed));
  // A plugin's own hooks and servers keep their state here.
  link(join(to, "data"), [join(from, "data")].find(existsSync));
}

/** Keeps the binary from deleting the user's files through our links, or among an account's own transcripts. */
export function settingsThatKeepFiles({ user }: ClaudeConfig, account: Account | null): SettingsContent {
  const isOtherLogin = account?.configFolder && account.configFolder !== user.claudeFolder;
  // Another login would replace the skills that the user's own has fetched from claude.ai.
  return { cleanupPeriodDays: limits.keptTranscriptDays, ...(isOtherLogin && { syncClaudeAiSkills: false }) };
}

/** The binary runs this script before each of the agent's commands. By itself it withholds only a plan's token. */
export function writeUnsetScript({ configFolder }: ClaudeConfig): string {
  const path = join(configFolder, "unset-secrets.sh");
  mkdirSync(configFolder, { recursive: true, mode: 0o700 });
  writeIfChanged(path, `unset ${secretVariables.join(" ")}\n`);
  return path;
}

/** Lists the folders of ours that a binary may have run in. */
export function ownFoldersOf(config: ClaudeConfig): string[] {
  const joined = joinedFoldersOf(config);
  return [config.configFolder, ...namesIn(joined).map((name) => join(joined, name))];
}

/** Without this note the binary's terminal would offer a login, even to a user who has one. */
export function skipOnboarding({ path }: ConfigFolder): void {
  const file = join(path, ".claude.json");
  if (lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink()) return;
  const state = readSettingsIn(path, ".claude.json");
  if (!state.hasCompletedOnboarding) writeIfChanged(file, JSON.stringify({ ...state, hasCompletedOnboarding: true }));
}

function joinedFoldersOf({ configFolder }: ClaudeConfig): string {
  return join(configFolder, "joined");
}

/** Outside macOS a Console login lies in the state file, so the binary needs the owner's own. */
function sharedStateFileOf(config: ClaudeConfig, account: Account | null): string | null {
  if (!account || account.apiKey || !(account.usesUserLogin || account.configFolder)) return null;
  const file = stateFileOf(config, account);
  try {
    return readFileSync(file).includes('"primaryApiKey"') ? file : null;
  } catch {
    return null;
  }
}

function link(path: string, target: string | undefined): void {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) {
    if (readlinkSync(path) === target) return;
    rmSync(path, { force: true });
  } else if (stats && target) renameSync(path, `${path}.${Date.now()}`);
  if (target) symlinkSync(target, path);
}

/** Running binaries watch these files, so none may be seen half written. */
export function writeIfChanged(path: string, text: string): void {
  if (existsSync(path) && readFileSync(path, "utf8") === text) return;
  const temporary = `${path}.${randomUUID()}`;
  writeFileSync(temporary, text, { mode: 0o600 });
  renameSync(temporary, path);
}
