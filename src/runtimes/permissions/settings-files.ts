import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { codeOf, messageOf } from "../../base/errors.ts";
import { expandHome } from "../../base/home.ts";
import { limits } from "../../chat/limits.ts";
import { type PermissionLists, parseSettings, permissionsIn, stringsIn } from "../../text/claude-files.ts";
import { decodeText } from "../../text/decoding.ts";
import type { SessionStart, TurnSettings } from "../runtime.ts";
import type { Policy, Restrictions } from "./policy.ts";
import { type Anchors, type Purpose, parseRules, type Rule } from "./rules.ts";
import { parseScript } from "./shell.ts";

export interface RuleScope extends Pick<SessionStart, "ruleSources" | "mcpServers" | "untrusted"> {
  bound: { folder: string };
}

const managedFolder = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

interface SettingsFile {
  path: string;
  /** A pattern with one leading slash starts in this folder. Null means the working folder. */
  root: string | null;
  /** The file's allow rules count. Deny and ask rules always do. */
  grants: boolean;
}

type RuleList = Omit<SettingsFile, "path"> & PermissionLists;

/** Reads only the deny and ask rules. A warm turn needs no more, and the rest of the policy costs far more to read. */
export function readRestrictions(scope: RuleScope, denyRules: string[]): Restrictions {
  return restrictionsIn([projectRules([], denyRules), ...readSettingsFiles(scope)], scope);
}

/** Nothing is cached, so a rule holds from the moment it is saved. Throws if a file cannot be read. */
export function readPolicy(
  scope: RuleScope,
  { permissions, allowRules, denyRules }: Omit<TurnSettings, "model">,
): Policy {
  const { folder } = scope.bound;
  const { home } = scope.ruleSources;
  const files = readSettingsFiles(scope);
  const lists = [projectRules(allowRules, denyRules), ...files];
  const granting = lists.filter(({ grants }) => grants);

  const mcpFile = join(folder, ".mcp.json");
  const programs = [...files.map(({ content }) => content), readLeniently(mcpFile), scope.mcpServers].flatMap(
    programsIn,
  );
  const scripts = programs.flatMap((line) => pathsIn(line, folder, home));
  return {
    permissions,
    ...restrictionsIn(lists, scope),
    allow: rulesIn(granting, "allow", scope),
    additionalFolders: granting
      .flatMap(({ additionalDirectories }) => additionalDirectories)
      .flatMap((path) => withRealPath(resolve(folder, expandHome(path, home)))),
    originalFolders: scope.ruleSources.originalFolders?.flatMap(withRealPath),
    executedFiles: [...files.map(({ path }) => path), mcpFile, ...scripts].flatMap(withRealPath),
    ruleFiles: files.filter(({ deny, ask }) => deny.length + ask.length > 0).flatMap(({ path }) => withRealPath(path)),
  };
}

function projectRules(allow: string[], deny: string[]): RuleList {
  return { root: null, grants: true, allow, deny, ask: [], additionalDirectories: [] };
}

function restrictionsIn(lists: RuleList[], scope: RuleScope): Restrictions {
  return { deny: rulesIn(lists, "deny", scope), ask: rulesIn(lists, "ask", scope) };
}

function rulesIn(lists: RuleList[], kind: "deny" | "ask" | "allow", scope: RuleScope): Rule[] {
  const purpose = kind === "allow" ? "grant" : "restrict";
  return lists
    .filter((list) => list[kind].length > 0)
    .flatMap((list) => parseRules(list[kind], anchorsOf(scope, list.root, purpose), purpose));
}

function readSettingsFiles(scope: RuleScope): (RuleList & { path: string; content: unknown })[] {
  return settingsFilesOf(scope).map((file) => {
    const content = readSettings(file.path);
    return { ...file, ...permissionsIn(content), content };
  });
}

export function settingsFilesOf({ bound, ruleSources, untrusted }: RuleScope): SettingsFile[] {
  const inFolders = [...new Set([bound.folder, ruleSources.projectFolder])].flatMap((folder) =>
    ["settings.json", "settings.local.json"].map((name) => join(folder, ".claude", name)),
  );
  return [
    ...inFolders.map((path) => ({ path, root: null, grants: !untrusted })),
    ...ruleSources.configFolders.map(({ path, grants }) => ({ path: join(path, "settings.json"), root: path, grants })),
    ...managedFiles().map((path) => ({ path, root: dirname(path), grants: true })),
  ];
}

/** In a worktree a restriction holds for the project's folder too, and a grant does not. */
function anchorsOf({ bound, ruleSources }: RuleScope, root: string | null, purpose: Purpose): Anchors {
  const homes = withRealPath(ruleSources.home);
  const own = withRealPath(bound.folder);
  const roots = root === null ? [] : withRealPath(root);
  if (purpose === "grant") return { homes, folders: own, roots: root === null ? own : roots };
  const both = [...new Set([...own, ...withRealPath(ruleSources.projectFolder)])];
  return { homes, folders: both, roots: [...roots, ...both] };
}

export function managedFiles(): string[] {
  const more = join(managedFolder, "managed-settings.d");
  const names = statSync(more, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(more) : [];
  return [
    join(managedFolder, "managed-settings.json"),
    ...names.filter((name) => name.endsWith(".json")).map((name) => join(more, name)),
  ];
}

/** A file that cannot be read may hold deny rules, so no call may go ahead without it. */
function readSettings(path: string): unknown {
  const refuse = (cause: string): Error =>
    new Error(
      `The permission rules in ${path} cannot be read (${cause}), so no tool may run. Ask the user to correct that file.`,
    );
  let text: string;
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    // Opening a pipe could wait for ever.
    if (!stats?.isFile()) return undefined;
    if (stats.size > limits.settingsFileBytes) throw new Error("it is too large");
    text = decodeText(readFileSync(path));
  } catch (error) {
    if (codeOf(error) === "ENOTDIR") return undefined;
    throw refuse(messageOf(error));
  }
  const { content, error } = parseSettings(text);
  if (error) throw refuse(error);
  return content;
}

function readLeniently(path: string): unknown {
  try {
    return readSettings(path);
  } catch {
    // The file holds no rules, and no server starts from it.
    return undefined;
  }
}

/** Finds the command lines of hooks, helpers and MCP servers, wherever a settings file has them. */
function programsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (key === "args") return stringsIn(inner).map((arg) => `"${arg.replace(/["\\`]/g, "\\$&")}"`);
    return /^command$|Helper$|Refresh$|Export$/.test(key) && typeof inner === "string" ? inner : programsIn(inner);
  });
}

function pathsIn(line: string, folder: string, home: string): string[] {
  const words = parseScript(line, home).commands.flatMap((command) => command.words);
  const paths = words.flatMap(({ patterns }) => patterns).filter((pattern) => /\w[./]\w|^\.\/./.test(pattern));
  return paths.map((path) => resolve(folder, path.replace(/\\(.)/gs, "$1")));
}

export function withRealPath(path: string): string[] {
  // Most of these paths do not exist, and a thrown error costs more than this check.
  if (!existsSync(path)) return [path];
  try {
    return [...new Set([path, realpathSync.native(path)])];
  } catch {
    return [path];
  }
}
