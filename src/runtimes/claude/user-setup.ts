import { join } from "node:path";
import { decodeText } from "../../text/decoding.ts";
import { readStamp } from "../file-stamp.ts";
import type { SessionStart, SetupScope, UserSetup } from "../runtime.ts";
import { cachedReader, markdownFilesAt, namesIn } from "../setup/files.ts";
import { readInstructions } from "../setup/instructions.ts";
import { listHooks } from "../setup/listing.ts";
import { readMcpServers } from "../setup/mcp-servers.ts";
import { readPlugins } from "../setup/plugins.ts";
import { readSkills, readSubagents } from "../setup/skills.ts";
import { readSettingsIn, sharedSettingsIn } from "./settings.ts";

type Start = Omit<SetupScope, "folder" | "denyRules"> & Pick<SessionStart, "settings" | "sandbox">;

/** A sandbox hides the home folder, and with it the user's set-up. */
export function scopeOf(start: Start, folder: string): SetupScope {
  return { ...start, folder, denyRules: start.settings.denyRules, ...(start.sandbox && { userSetup: undefined }) };
}

interface UserServers {
  /** The servers of the user's .claude.json, which the binary does not find by itself in our folder. */
  added: Record<string, unknown>;
  /** The names of the servers of .mcp.json that the user has refused or switched off in Claude Code. */
  refused: string[];
}

export function userServersOf(scope: SetupScope): UserServers {
  const servers = scope.userSetup ? readMcpServers(scope) : [];
  const wanted = servers.filter(({ file, refusal }) => file === scope.userSetup?.claudeFile && !refusal);
  return {
    added: Object.fromEntries(wanted.map(({ name, raw }) => [name, raw])),
    refused: servers.flatMap(({ name, file, refusal }) => (refusal && file?.endsWith("/.mcp.json") ? name : [])),
  };
}

/** Names the events at which a hook that is not ours may run. */
export function hookEventsOf(scope: SetupScope): Set<string> {
  const files = [...readSkills(scope), ...readSubagents(scope)].flatMap(({ file }) => file ?? []);
  const ofDefinitions = files.flatMap((file) => readHookEvents(file).value ?? []);
  return new Set([...listHooks(scope).map(({ name }) => name), ...ofDefinitions]);
}

/** A skill or a subagent may bring hooks in its front matter. */
const readHookEvents = cachedReader((bytes): string[] => {
  const [frontMatter = ""] = /^\s*---.*?\n---/s.exec(decodeText(bytes)) ?? [];
  return frontMatter.match(/\b(PreToolUse|PermissionRequest)(?=["']?\s*:)/g) ?? [];
});

/**
 * Gives what a running agent would not notice a change of, for the digests of its tools and of its options. Both lists
 * are empty for a user who has set nothing up, so the digests of that user's older chats still hold.
 */
export function setupFacts(scope: SetupScope): { tools: unknown[]; options: unknown[] } {
  if (!scope.userSetup || scope.isSandboxed) return { tools: [], options: [] };
  const { claudeFolder } = scope.userSetup;
  const settings = readSettingsIn(claudeFolder);
  const shared = { ...sharedSettingsIn(settings), env: settings.env, apiKeyHelper: settings.apiKeyHelper };
  const instructions = readInstructions(scope, false).flatMap(({ file }) => file ?? []);
  const files = [
    ...instructions.filter((file) => !file.startsWith(`${scope.folder}/`)),
    ...definitionsOf(scope.userSetup),
  ];
  const { added, refused } = userServersOf(scope);
  return {
    tools: [...Object.entries(added), ...refused, ...readPlugins(scope).map(({ root }) => root)],
    options: [
      ...Object.entries(shared).filter(([, value]) => value !== undefined),
      ...files.flatMap((file) => {
        const stamp = readStamp(file);
        return stamp ? file + stamp : [];
      }),
    ],
  };
}

function definitionsOf({ claudeFolder }: UserSetup): string[] {
  const skills = join(claudeFolder, "skills");
  return [
    ...["rules", "commands", "agents", "output-styles"].flatMap((name) => markdownFilesAt(join(claudeFolder, name))),
    // A skill's folder may hold thousands of files, of which only one defines it.
    ...namesIn(skills).map((name) => join(skills, name, "SKILL.md")),
  ];
}
