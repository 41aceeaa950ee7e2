import type { Access } from "../access/access.ts";
import { openTokens, type Tokens } from "../access/tokens.ts";
import type { Core } from "../engine/core.ts";
import type { ServerTool } from "../runtimes/server-tools.ts";
import type { BackgroundTasks } from "./background-tasks.ts";
import { type Budgets, openBudgets } from "./budgets/budgets.ts";
import { openSelfDriving, type SelfDrivingControls } from "./self-driving/self-driving.ts";
import type { Backend } from "./tools/caller.ts";
import { clientCaller } from "./tools/client.ts";

/** What lets programs and agents drive chats, and what keeps them within bounds. */
export interface Agents {
  tokens: Tokens;
  budgets: Budgets;
  selfDriving: SelfDrivingControls;
  /** The MCP tools of a token's holder, or by default of the owner. */
  tools(access?: Access): Promise<ServerTool[]>;
}

export async function openAgents(
  core: Core,
  app: Backend,
  tasks: BackgroundTasks,
): Promise<{ agents: Agents; start(): void }> {
  const tokens = openTokens(core);
  const { selfDriving, rootRunMeters, start } = await openSelfDriving(core, app, tasks);
  const budgets = await openBudgets(core, rootRunMeters);
  const tools: Agents["tools"] = async (access = tokens.ownerAccess) =>
    (await import("./tools/catalog.ts")).clientTools(clientCaller(app, access, selfDriving.stopFamily));
  return { agents: { tokens, budgets, selfDriving, tools }, start };
}
