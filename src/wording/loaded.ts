import type { LoadedItem, ServerState } from "../chat/loaded.ts";

/** The kinds stand in the order in which they are shown. */
const loadedKinds: Record<LoadedItem["kind"], string> = {
  mcp_server: "MCP servers",
  instructions: "Instructions",
  skill: "Skills",
  command: "Commands",
  subagent: "Subagents",
  plugin: "Plugins",
  hook: "Hooks",
  rules: "Permission rules",
};

export const serverStates: Record<ServerState, string> = {
  connected: "Connected",
  failed: "Failed",
  needs_sign_in: "Needs sign-in",
  disabled: "Disabled",
  not_started: "Not started yet",
};

export const nothingLoaded = "No instructions, skills, rules or MCP servers were found.";

/** Leaves out the kinds that have no item. */
export function groupByKind(items: LoadedItem[]): { title: string; items: LoadedItem[] }[] {
  return Object.entries(loadedKinds)
    .map(([kind, title]) => ({ title, items: items.filter((item) => item.kind === kind) }))
    .filter((group) => group.items.length > 0);
}

export function sourceOf({ file }: LoadedItem): string {
  return file ?? "The project's settings";
}
