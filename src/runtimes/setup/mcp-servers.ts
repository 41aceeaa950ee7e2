import { join } from "node:path";
import { z } from "zod";
import { digest } from "../../base/digest.ts";
import { sortedEntries } from "../../base/sort-keys.ts";
import type { ServerReport } from "../../chat/loaded.ts";
import type { McpServers } from "../../chat/mcp-servers.ts";
import { stringsIn } from "../../text/claude-files.ts";
import { fitsPieces } from "../permissions/rules.ts";
import type { SetupScope } from "../runtime.ts";
import { readClaudeFile } from "./claude-file.ts";
import { type Fields, fieldsOf, foldersUpToRoot, readJson, realPathOf } from "./files.ts";
import { readPlugins, sectionsOf } from "./plugins.ts";
import { loadsFolderSetup, mergedList, readSettings, type SettingsFile } from "./settings.ts";

export interface NamedServer {
  name: string;
  /** Null means the project's settings. */
  file: string | null;
  config: McpServers[string] & { headersHelper?: string };
  /** `${NAME}` in the config stands for one of these, or for a variable of the environment. Without this it is text. */
  variables?: Record<string, string>;
}

export interface FoundServer extends Omit<NamedServer, "config"> {
  /** This is the entry as it was written. */
  raw: unknown;
  /** This says why the server must not be started. */
  refusal?: ServerReport;
}

const Text = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const Texts = z.record(z.string(), Text).optional();
const Local = z.object({ command: z.string().min(1), args: z.array(Text).optional(), env: Texts });
const Remote = z.object({ url: z.string().min(1), headers: Texts, headersHelper: z.string().optional() });

/**
 * Lists a folder's servers by name. Of two with one name, the earlier of these counts: the project's settings, the
 * local scope, .mcp.json, the user scope, a plugin. A trusted folder's servers are approved unless the user refused them.
 */
export function readMcpServers(scope: SetupScope): FoundServer[] {
  if (scope.withoutSetup) return [];
  const { folder, userSetup, untrusted, ruleSources } = scope;
  const settings = readSettings(scope);
  const user = userSetup && readClaudeFile(userSetup.claudeFile).value;
  // Claude Code files a project under its repository's root.
  const keys = new Set([folder, ...foldersUpToRoot(ruleSources.projectFolder, ruleSources.home).reverse()]);
  const own = [...new Set([...keys].flatMap((key) => [key, realPathOf(key)]))].flatMap(
    (key) => user?.projects.get(key) ?? [],
  );
  const rejected = [...mergedList(settings, "disabledMcpjsonServers"), ...own.flatMap((each) => each.rejected)];

  const claudeFile = userSetup?.claudeFile ?? null;
  const ofFolder = mcpFilesOf(scope)
    .flatMap((file) => serversIn(file, fieldsOf(readJson(file).value?.mcpServers)))
    .map((server) => {
      if (untrusted) return disabled(server, "The folder is not trusted.");
      return rejected.includes(server.name) ? disabled(server, "It is listed in disabledMcpjsonServers.") : server;
    });
  const manual: FoundServer[] = [
    ...Object.entries(scope.mcpServers ?? {}).map(([name, raw]) => ({ name, file: null, raw })),
    ...(loadsFolderSetup(scope) ? own : []).flatMap(({ servers }) => serversIn(claudeFile, servers)),
    ...ofFolder.filter(({ refusal }) => !refusal),
    ...serversIn(claudeFile, user?.servers ?? {}),
  ];
  const endpoints = new Set(manual.map(endpointOf));
  const ofPlugins = readPlugins(scope).flatMap((plugin) =>
    sectionsOf(plugin, "mcpServers", ".mcp.json")
      .reverse()
      .flatMap(({ file, content }) => serversIn(file, content))
      .filter((server) => !endpoints.has(endpointOf(server)))
      .map((server) => ({
        ...server,
        name: `plugin:${plugin.name}:${server.name}`,
        variables: { ...plugin.variables, CLAUDE_PROJECT_DIR: folder },
      })),
  );

  const switchedOff = own.flatMap((each) => each.disabled);
  // A later entry of a map replaces an earlier one.
  const byName = new Map([...manual, ...ofPlugins, ...ofFolder].reverse().map((server) => [server.name, server]));
  return sortedEntries(Object.fromEntries(byName)).map(([name, server]) => {
    if (server.file === null || server.refusal) return server;
    if (switchedOff.includes(name)) return disabled(server, "It is switched off in Claude Code's /mcp.");
    return isBlocked(server, settings) ? disabled(server, "allowedMcpServers or deniedMcpServers blocks it.") : server;
  });
}

/** Gives the server as our own client takes it, or why it cannot be started. */
export function checkServer({ raw, refusal, ...server }: FoundServer): NamedServer | ServerReport {
  if (refusal) return refusal;
  const failed = (detail: string): ServerReport => ({ state: "failed", detail });
  const { type = "stdio", url } = fieldsOf(raw);
  if (type === "stdio") {
    const { data: config } = Local.safeParse(raw);
    if (config) return { ...server, config };
    return failed(url ? 'it has a "url" but no "type"' : 'it needs a "command", and "args" and "env" that hold texts');
  }
  if (type !== "http" && type !== "streamable-http" && type !== "sse")
    return failed('only the types "stdio", "http" and "sse" work on this provider');
  const { data } = Remote.safeParse(raw);
  if (!data) return failed('it needs a "url", and "headers" that hold texts');
  return { ...server, config: { ...data, type: type === "sse" ? type : "http" } };
}

/** Names each file of servers that cannot be read, with the cause. */
export function unreadableServerFiles(scope: SetupScope): { file: string; error: string }[] {
  if (scope.withoutSetup) return [];
  const reads = mcpFilesOf(scope).map((file) => {
    const { value = {}, error } = readJson(file);
    const isMisplaced = Object.keys(value).length > 0 && !value.mcpServers;
    return { file, error: error ?? (isMisplaced ? 'It has no key "mcpServers".' : undefined) };
  });
  const file = scope.userSetup?.claudeFile;
  if (file) reads.push({ file, error: readClaudeFile(file).error });
  return reads.flatMap(({ file, error }) => (error ? { file, error } : []));
}

/** These servers answered only after a session had gone on without them. */
const lateServers = new Set<string>();

export function keyOf(folder: string, { name, config }: NamedServer): string {
  return digest(folder, name, config);
}

/** Changes the digest, so that the next turn gets the server's tools and says why its request changed. */
export function noteLateServer(key: string): void {
  lateServers.add(key);
}

/** Gives the values for a digest of the servers that our own client would start. */
export function serversDigest(scope: SetupScope): unknown[] {
  return readMcpServers(scope).flatMap((found) => {
    const server = checkServer(found);
    if ("state" in server) return [];
    const late = lateServers.has(keyOf(scope.folder, server)) ? ["late"] : [];
    return [[found.name, found.file === null ? found.raw : server.config, ...late]];
  });
}

function mcpFilesOf({ folder, untrusted, ruleSources }: SetupScope): string[] {
  return (untrusted ? [folder] : foldersUpToRoot(folder, ruleSources.home)).map((each) => join(each, ".mcp.json"));
}

function serversIn(file: string | null, servers: Fields): FoundServer[] {
  return Object.entries(servers).map(([name, raw]) => ({ name, file, raw, variables: {} }));
}

function disabled(server: FoundServer, detail: string): FoundServer {
  return { ...server, refusal: { state: "disabled", detail } };
}

function endpointOf({ raw }: Pick<FoundServer, "raw">): string {
  const { url, command, args } = fieldsOf(raw);
  return typeof url === "string" ? url : JSON.stringify([command, ...stringsIn(args)]);
}

function isBlocked(server: FoundServer, settings: SettingsFile[]): boolean {
  const endpoint = endpointOf(server);
  const listsOf = (key: string): unknown[] => settings.map(({ content }) => content[key]).filter(Array.isArray);
  const names = ({ serverName, serverCommand, serverUrl }: Fields): boolean =>
    serverName === server.name ||
    JSON.stringify(serverCommand) === endpoint ||
    (typeof serverUrl === "string" && fitsPieces(serverUrl.split("*"), endpoint));
  const isIn = (key: string): boolean => listsOf(key).flat().map(fieldsOf).some(names);
  return isIn("deniedMcpServers") || (listsOf("allowedMcpServers").length > 0 && !isIn("allowedMcpServers"));
}
