import { join } from "node:path";
import { expandHome } from "../../base/home.ts";
import { isInside } from "../../base/paths.ts";
import { runsTool } from "../client-tools.ts";
import { commandAccess } from "../permissions/command-access.ts";
import { type CallingTurn, toolContextOf } from "../permissions/gate.ts";
import type { Access } from "../permissions/policy.ts";
import { accessOfServerTool, fullNameOf } from "../server-tools.ts";
import { locate } from "../tools/resolved-path.ts";

export interface BinaryCall {
  name: string;
  input: Record<string, unknown>;
  /** The binary's shell stays in the folder of its last `cd`. */
  cwd: string;
}

const fileTools: Record<string, "read" | "edit"> = {
  Read: "read",
  Grep: "read",
  Glob: "read",
  LSP: "read",
  Edit: "edit",
  MultiEdit: "edit",
  Write: "edit",
  NotebookEdit: "edit",
};

/** These tools change the folder, or start work that no call of theirs would show. */
const changingTools = /^(mcp__|EnterWorktree$|ExitWorktree$|CronCreate$|RemoteTrigger$|PowerShell$|REPL$)/;

/**
 * Describes what a call of one of the binary's tools would do. Gives null where only the binary knows whether it needs
 * approval, as for a subagent, whose own calls are checked one by one.
 */
export async function accessOf(
  turn: CallingTurn,
  { name, input, cwd }: BinaryCall,
  configFolder: string,
): Promise<Access | null> {
  const { bound, tools = [], clientTools, ruleSources } = turn.start;
  const serverTool = tools.find((tool) => fullNameOf(tool) === name);
  if (serverTool) return accessOfServerTool(serverTool);
  if (clientTools && runsTool(clientTools, name)) return { kind: "tool", effect: "none" };
  if (/^(Bash|Monitor)$/.test(name) && typeof input.command === "string")
    return commandAccess(input.command, toolContextOf(turn), cwd);
  const kind = Object.hasOwn(fileTools, name) ? fileTools[name] : undefined;
  if (!kind) return changingTools.test(name) ? { kind: "tool", effect: "changes" } : null;
  // The binary drops the space around a path, and expands a `~`.
  const named = String(input.file_path ?? input.notebook_path ?? input.filePath ?? input.path ?? ".").trim();
  const path = expandHome(named, ruleSources.home);
  const target = await locate(bound.folder, path.startsWith("/") ? path : join(cwd, path));
  const isPlan =
    target.path.endsWith(".md") &&
    isInside(target.path, (await locate(bound.folder, join(configFolder, "plans"))).path);
  return isPlan ? { kind: "tool", effect: "none" } : { kind, target };
}

/** Gives what a rule's pattern names for the binary's other tools, as in `WebFetch(domain:example.com)`. */
export function subjectOf({ name, input }: BinaryCall): string | undefined {
  if (name === "WebFetch") return `domain:${URL.parse(String(input.url))?.hostname.replace(/\.$/, "") ?? ""}`;
  const subject = name === "Agent" ? input.subagent_type : name === "Skill" ? input.skill : undefined;
  return typeof subject === "string" ? subject : undefined;
}
