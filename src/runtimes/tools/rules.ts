import picomatch from "picomatch";
import type { Place } from "./place.ts";
import type { Access } from "./tool.ts";

type RuledAccess = Exclude<Access, { kind: "plan" | "hosted" }>;

/** As in Claude Code, a rule for Edit also covers Write, and one for Read covers Grep and Glob. */
const families = { read: "Read", edit: "Edit", command: "Bash" };

/** Whether one of a project's `allowRules` lets a call through. */
export function covers(rule: string, tool: string, access: RuledAccess): boolean {
  const [, name, escaped] = /^(\w+)(?:\((.+)\))?$/s.exec(rule.trim()) ?? [];
  if (name !== tool && name !== families[access.kind]) return false;
  if (escaped === undefined) return true;
  const pattern = escaped.replace(/\\([()\\])/g, "$1");
  if (access.kind === "command") return coversCommand(pattern, access.command.trim());
  // An edit there can run a command, so only a rule that names the folder covers it.
  const guarded = access.kind === "edit" ? hookFolderOf(access.place) : undefined;
  return (!guarded || pattern.includes(`${guarded}/`)) && coversPlace(pattern, access.place);
}

/** The rules that `always` would add. None where the call's own text would be read as a wildcard. */
export function rulesFor(access: RuledAccess): string[] {
  const rule = (pattern: string): string[] => [`${families[access.kind]}(${pattern.replace(/[()\\]/g, "\\$&")})`];
  if (access.kind === "command") return access.command.includes("*") ? [] : rule(access.command.trim());
  const { place } = access;
  if (place.inFolder !== null && !hookFolderOf(place)) return rule("./**");
  if (/[*?[\]{}()!|\\]/.test(place.path)) return [];
  return rule(place.isFolder ? `/${place.path.replace(/\/$/, "")}/**` : `/${place.path}`);
}

function coversCommand(pattern: string, command: string): boolean {
  if (pattern === "*") return true;
  const prefix = /^(.+)[ :]\*$/s.exec(pattern)?.[1];
  if (prefix === undefined) return command === pattern;
  return (command === prefix || command.startsWith(`${prefix} `)) && isOneCommand(command);
}

/** True only when the shell can read it as nothing but a program and its arguments. */
function isOneCommand(command: string): boolean {
  const unquoted = command.replace(/'[^']*'|"[^"$`\\]*"/g, "");
  return !/[;&|<>()$`\\#'"\n\r]/.test(unquoted);
}

function coversPlace(pattern: string, { path, inFolder }: Place): boolean {
  if (pattern.startsWith("//")) return picomatch.isMatch(path, pattern.slice(1), { dot: true });
  const relative = pattern.replace(/^\.?\//, "");
  return inFolder !== null && relative !== "" && picomatch.isMatch(inFolder, relative, { dot: true });
}

/** Git and Claude run the hooks that are set up in these. */
function hookFolderOf({ inFolder }: Place): string | undefined {
  return inFolder?.split("/").find((name) => /^\.(git|claude)$/i.test(name));
}
