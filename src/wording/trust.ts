import type { SetupItem } from "../chat/trust.ts";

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
