import type { Access } from "../access/access.ts";
import { openTokens, type Tokens } from "../access/tokens.ts";
import type { Core } from "../engine/core.ts";
import type { HostTool } from "../runtimes/host-tools.ts";
import { type Budgets, openBudgets } from "./budgets/budgets.ts";
import type { Chores } from "./chores.ts";
import { openSelfDriving, type SelfDrivingControls } from "./self-driving/self-driving.ts";
import type { Backend } from "./tools/caller.ts";
import { clientCaller } from "./tools/client.ts";

/** What lets programs and agents drive chats, and what keeps them within bounds. */
export interface Agents {
  tokens: Tokens;
  budgets: Budgets;
  selfDriving: SelfDrivingControls;
  /** The MCP tools of a token's holder, or by default of the owner. */
  tools(access?: Access): Promise<HostTool[]>;
}

export async function openAgents(core: Core, app: Backend, chores: Chores): Promise<{ agents: Agents; start(): void }> {
  const tokens = openTokens(core);
  const { selfDriving, errandMeters, start } = await openSelfDriving(core, app, chores);
  const budgets = await openBudgets(core, errandMeters);
  const tools: Agents["tools"] = async (access = tokens.ownerAccess) =>
    (await import("./tools/catalog.ts")).clientTools(clientCaller(app, access, selfDriving.stopFamily));
  return { agents: { tokens, budgets, selfDriving, tools }, start };
}
