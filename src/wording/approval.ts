import type { ApprovalRequest } from "../chat/approval.ts";
import type { SetupItem } from "../chat/trust.ts";

export type ToolRequest = Extract<ApprovalRequest, { kind: "tool" }>;

/** Returns true if the one rule on offer only spells out the command, which the user can already see. */
export function allowsExactCommand({ input, rules }: ToolRequest): boolean {
  const unescaped = (text: string): string => text.replaceAll("\\", "");
  return unescaped(rules.join()) === unescaped(`Bash(${Object(input).command})`);
}

// The words that the terminal and the web app both use of a folder's trust.

export const setupKinds: Record<SetupItem["kind"], string> = {
  hook: "Hook",
  mcp_server: "MCP server",
  setting: "Setting",
  command: "Command or skill",
  git: "Git",
  allow_rules: "Allowed without asking",
  unchecked: "Not checked",
};

export const withoutTrust = "Without trust, chats go on without the folder's own setup. Its deny and ask rules hold.";
