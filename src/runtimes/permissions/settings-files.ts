import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { decodeText } from "../../chat/decoding.ts";
import { limits } from "../../chat/limits.ts";
import { codeOf, messageOf } from "../../chat/problem.ts";
import type { SessionStart, TurnSettings } from "../runtime.ts";
import type { Policy } from "./policy.ts";
import { type Anchors, parseRules } from "./rules.ts";
import { parseScript } from "./shell.ts";

export interface RuleScope extends Pick<SessionStart, "ruleSources" | "mcpServers" | "untrusted"> {
  bound: { folder: string };
}

const managedFolder = process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

/** Read anew for each call, so that a rule holds from the moment it is saved. Throws if a file cannot be read. */
export function readPolicy(
  { bound, ruleSources, mcpServers, untrusted }: RuleScope,
  settings: Omit<TurnSettings, "model">,
): Policy {
  const { home, projectFolder, configFolders } = ruleSources;
  const folders = [...new Set([bound.folder, projectFolder].flatMap(withRealPath))];
  const own = withRealPath(bound.folder);
  const files = [
    ...[...new Set([bound.folder, projectFolder])].flatMap((folder) =>
      ["settings.json", "settings.local.json"].map((name) => ({
        path: join(folder, ".claude", name),
        root: folders,
        grants: !untrusted,
      })),
    ),
    ...configFolders.map(({ path, grants }) => ({ path: join(path, "settings.json"), root: [path], grants })),
    ...managedFiles().map((path) => ({ path, root: [dirname(path)], grants: true })),
  ].map((file) => ({ ...file, content: readSettings(file.path) }));

  const restricting = (roots: string[]): Anchors => ({ home: withRealPath(home).at(-1) ?? home, folders, roots });
  const granting = (roots: string[]): Anchors => ({ ...restricting(roots === folders ? own : roots), folders: own });
  const listIn = (content: unknown, name: string): string[] => textsIn(Object(Object(content).permissions)[name]);
  const restrictions = (name: string): Policy["deny"] =>
    files.flatMap(({ content, root }) =>
      parseRules(listIn(content, name), restricting([...root, ...folders]), "restrict"),
    );
  const grants = files.filter((file) => file.grants);
  const restricts = ({ content }: { content: unknown }): boolean =>
    [...listIn(content, "deny"), ...listIn(content, "ask")].length > 0;
  const mcpFile = join(bound.folder, ".mcp.json");
  const programs = [...files.map(({ content }) => content), readLeniently(mcpFile), mcpServers].flatMap(programsIn);
  const scripts = programs.flatMap((line) => pathsIn(line, bound.folder, home));
  return {
    permissions: settings.permissions,
    deny: [...parseRules(settings.denyRules, restricting(folders), "restrict"), ...restrictions("deny")],
    ask: restrictions("ask"),
    allow: [
      ...parseRules(settings.allowRules, granting(folders), "grant"),
      ...grants.flatMap(({ content, root }) => parseRules(listIn(content, "allow"), granting(root), "grant")),
    ],
    additionalFolders: grants
      .flatMap(({ content }) => listIn(content, "additionalDirectories"))
      .flatMap((path) =>
        withRealPath(
          resolve(
            bound.folder,
            path.replace(/^~(?=\/|$)/, () => home),
          ),
        ),
      ),
    runFiles: [...files.map(({ path }) => path), mcpFile, ...scripts].flatMap(withRealPath),
    ruleFiles: files.filter(restricts).flatMap(({ path }) => withRealPath(path)),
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

function withRealPath(path: string): string[] {
  try {
    return [...new Set([path, realpathSync.native(path)])];
  } catch {
    return [path];
  }
}
