import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { limits } from "../../chat/limits.ts";
import { codeOf, messageOf } from "../../chat/problem.ts";
import { decodeText } from "../../text/decoding.ts";
import type { SessionStart, TurnSettings } from "../runtime.ts";
import type { Policy } from "./policy.ts";
import { type Anchors, type Purpose, parseRules, type Rule } from "./rules.ts";
import { parseScript } from "./shell.ts";

export interface RuleScope extends Pick<SessionStart, "ruleSources" | "mcpServers" | "untrusted"> {
  bound: { folder: string };
}

const managedFolder = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

interface SettingsFile {
  path: string;
  /** The folder that a pattern with one leading slash starts in. Null for the working folder. */
  root: string | null;
  /** Its allow rules count. Deny and ask rules always do. */
  grants: boolean;
}

/** The rules of a settings file or of the project. */
interface RuleList extends Omit<SettingsFile, "path"> {
  deny: string[];
  ask: string[];
  allow: string[];
  additionalDirectories: string[];
}

/** Read anew for each call, so that a rule holds from the moment it is saved. Throws if a file cannot be read. */
export function readPolicy(
  scope: RuleScope,
  { permissions, allowRules, denyRules }: Omit<TurnSettings, "model">,
): Policy {
  const { folder } = scope.bound;
  const { home } = scope.ruleSources;
  const files = settingsFilesOf(scope).map((file) => {
    const content = readSettings(file.path);
    return { ...file, ...listsIn(Object(content).permissions), content };
  });
  const project = { root: null, grants: true, ...listsIn({ allow: allowRules, deny: denyRules }) };
  const lists: RuleList[] = [project, ...files];
  const granting = lists.filter(({ grants }) => grants);
  const anchorsOf = anchorsFor(scope);
  const rulesIn = (texts: string[], { root }: RuleList, purpose: Purpose): Rule[] =>
    texts.length > 0 ? parseRules(texts, anchorsOf(root, purpose), purpose) : [];

  const mcpFile = join(folder, ".mcp.json");
  const programs = [...files.map(({ content }) => content), readLeniently(mcpFile), scope.mcpServers].flatMap(
    programsIn,
  );
  const scripts = programs.flatMap((line) => pathsIn(line, folder, home));
  return {
    permissions,
    deny: lists.flatMap((list) => rulesIn(list.deny, list, "restrict")),
    ask: lists.flatMap((list) => rulesIn(list.ask, list, "restrict")),
    allow: granting.flatMap((list) => rulesIn(list.allow, list, "grant")),
    additionalFolders: granting
      .flatMap(({ additionalDirectories }) => additionalDirectories)
      .map((path) => path.replace(/^~(?=\/|$)/, () => home))
      .flatMap((path) => withRealPath(resolve(folder, path))),
    runFiles: [...files.map(({ path }) => path), mcpFile, ...scripts].flatMap(withRealPath),
    ruleFiles: files.filter(({ deny, ask }) => deny.length + ask.length > 0).flatMap(({ path }) => withRealPath(path)),
  };
}

function settingsFilesOf({ bound, ruleSources, untrusted }: RuleScope): SettingsFile[] {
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
function anchorsFor({ bound, ruleSources }: RuleScope): (root: string | null, purpose: Purpose) => Anchors {
  const homes = withRealPath(ruleSources.home);
  const own = withRealPath(bound.folder);
  const both = [...new Set([...own, ...withRealPath(ruleSources.projectFolder)])];
  return (root, purpose) => {
    const roots = root === null ? [] : withRealPath(root);
    if (purpose === "restrict") return { homes, folders: both, roots: [...roots, ...both] };
    return { homes, folders: own, roots: root === null ? own : roots };
  };
}

function listsIn(permissions: unknown): Omit<RuleList, "root" | "grants"> {
  const { deny, ask, allow, additionalDirectories } = Object(permissions);
  return {
    deny: textsIn(deny),
    ask: textsIn(ask),
    allow: textsIn(allow),
    additionalDirectories: textsIn(additionalDirectories),
  };
}

function managedFiles(): string[] {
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
  const errors: ParseError[] = [];
  const content = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return content;
  throw refuse(`${printParseErrorCode(first.error)} in line ${text.slice(0, first.offset).split("\n").length}`);
}

function readLeniently(path: string): unknown {
  try {
    return readSettings(path);
  } catch {
    // It holds no rules, and no server starts from it.
    return undefined;
  }
}

function textsIn(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

/** The command lines of hooks, helpers and MCP servers, wherever a settings file has them. */
function programsIn(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    if (key === "args") return textsIn(inner).map((arg) => `"${arg.replace(/["\\`]/g, "\\$&")}"`);
    return /^command$|Helper$|Refresh$|Export$/.test(key) && typeof inner === "string" ? inner : programsIn(inner);
  });
}

function pathsIn(line: string, folder: string, home: string): string[] {
  const words = parseScript(line, home).commands.flatMap((command) => command.words);
  const paths = words.flatMap(({ patterns }) => patterns).filter((pattern) => /\w[./]\w|^\.\/./.test(pattern));
  return paths.map((path) => resolve(folder, path.replace(/\\(.)/gs, "$1")));
}

export function withRealPath(path: string): string[] {
  try {
    return [...new Set([path, realpathSync.native(path)])];
  } catch {
    return [path];
  }
}
