import type { Access } from "../access/access.ts";
import { openTokens, type Tokens } from "../access/tokens.ts";
import type { TurnHook } from "../engine/index.ts";
import type { ServerTool } from "../runtimes/server-tools.ts";
import { type Budgets, openBudgets, type RoomCheck } from "./budgets/budgets.ts";
import type { AutomationDeps } from "./deps.ts";
import { openSelfDriving, type SelfDrivingControls } from "./self-driving/self-driving.ts";
import type { Backend } from "./tools/caller.ts";
import { clientCaller } from "./tools/client.ts";

/** What lets programs and agents drive chats, and what keeps them within bounds. */
export interface Agents {
  tokens: Tokens;
  budgets: Budgets;
  selfDriving: SelfDrivingControls;
  /** Returns the MCP tools of a token's holder, or by default of the owner. */
  tools(access?: Access): Promise<ServerTool[]>;
}

export async function openAgents(
  deps: AutomationDeps,
  app: Backend,
): Promise<{ api: Agents; hooks: TurnHook[]; hasRoomFor: RoomCheck; start(): void }> {
  const tokens = openTokens(deps);
  const { selfDriving, rootRunMeters, hook, start } = await openSelfDriving(deps, app);
  const { budgets, hook: budgetHook, hasRoomFor } = await openBudgets(deps, rootRunMeters);
  const tools: Agents["tools"] = async (access = tokens.ownerAccess) =>
    (await import("./tools/catalog.ts")).clientTools(clientCaller(app, access, selfDriving.stopFamily));
  return { api: { tokens, budgets, selfDriving, tools }, hooks: [hook, budgetHook], hasRoomFor, start };
}
