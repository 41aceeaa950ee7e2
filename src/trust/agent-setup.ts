import type { SetupItem } from "../chat/trust.ts";
import { shellLinesIn } from "../text/claude-files.ts";

// This file finds what an agent's own files would run or allow. Only what is known to be harmless passes, so a new
// setting is listed.

export type Finding = Omit<SetupItem, "file">;

const harmlessSettings = new Set([
  ...["$schema", "model", "effortLevel", "alwaysThinkingEnabled", "language", "outputStyle", "respectGitignore"],
  ...["includeCoAuthoredBy", "attribution", "spinnerTipsEnabled", "companyAnnouncements", "prefersReducedMotion"],
  // These settings choose among the servers of .mcp.json, which are listed themselves.
  ...["enableAllProjectMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers"],
]);

const harmlessFrontMatter =
  /^(name|description|argument-hint|arguments|when_to_use|model|effort|color|tools|disallowedTools|license|version|author|tags|metadata|paths|user-invocable|disable-model-invocation)\s*:|^(- |#)/;

export function findInSettings(settings: unknown): Finding[] {
  return entriesOf(settings).flatMap(([key, value]): Finding[] => {
    if (harmlessSettings.has(key)) return [];
    if (key === "permissions") return findInPermissions(value);
    if (key === "hooks")
      return entriesOf(value).map(([event, hooks]) => ({ kind: "hook", detail: `${event}: ${programsIn(hooks)}` }));
    if (key === "env")
      return entriesOf(value).map(([name, text]) => ({
        kind: "setting",
        detail: `env: ${name}=${hidden(name, text)}`,
      }));
    return [{ kind: "setting", detail: `${key}: ${programsIn(value)}` }];
  });
}

export function findInMcpFile(content: unknown): Finding[] {
  const servers = Object(content).mcpServers ?? content;
  return entriesOf(servers).map(([name, server]) => ({ kind: "mcp_server", detail: `${name}: ${programsIn(server)}` }));
}

/** Checks a slash command, a skill or a subagent. */
export function findInMarkdown(text: string): Finding[] {
  const lines = (/^\s*---([\s\S]*?)\n\s*---/.exec(text)?.[1] ?? "")
    .split("\n")
    .filter((line) => /^\s*[^\s#]/.test(line));
  const indent = lines[0]?.search(/\S/) ?? 0;
  const fields = lines.join("\n").split(new RegExp(`\\n(?=\\s{0,${indent}}[^\\s-])`));
  const others = fields.filter((field) => field !== "" && !harmlessFrontMatter.test(field.trimStart()));
  return [...shellLinesIn(text), ...others].map((detail) => ({ kind: "command", detail }));
}

function findInPermissions(permissions: unknown): Finding[] {
  return entriesOf(permissions).flatMap(([key, value]): Finding[] => {
    if (key === "deny" || key === "ask" || key.startsWith("disable")) return [];
    if (key === "defaultMode" && (value === "default" || value === "plan")) return [];
    const detail = [value].flat().join(", ");
    return [key === "allow" ? { kind: "allow_rules", detail } : { kind: "setting", detail: `${key}: ${detail}` }];
  });
}

/** Leaves out empty lists and objects, which set nothing. */
function entriesOf(value: unknown): [string, unknown][] {
  const isEmpty = (inner: unknown): boolean => typeof inner === "object" && Object.keys(inner ?? {}).length === 0;
  return typeof value === "object" ? Object.entries(value ?? {}).filter(([, inner]) => !isEmpty(inner)) : [];
}

/** Gives the command lines and addresses in a value, or else all of it. */
function programsIn(value: unknown): string {
  const collect = (inner: unknown): string[] => {
    const { command, args = [], url, env, headersHelper } = Object(inner);
    const variables = entriesOf(env).map(([name, text]) => `${name}=${hidden(name, text)}`);
    if (typeof command === "string") return [[...variables, command, args].flat().join(" ")];
    if (typeof url === "string") return [url.replace(/(?<=\/\/)[^/]*@|\?.*/gs, ""), ...[headersHelper ?? []].flat()];
    return entriesOf(inner).flatMap(([, deeper]) => collect(deeper));
  };
  return collect(value).join("; ") || (typeof value === "string" ? value : JSON.stringify(value));
}

/** The list is stored with the chat, where a reader's token sees it. */
function hidden(name: string, value: unknown): string {
  return /key|token|secret|pass|auth|credential/i.test(name) ? "…" : String(value).replace(/(?<=\/\/)[^/]*@/, "");
}
