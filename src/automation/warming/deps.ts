import type { Accounts } from "../../providers/accounts.ts";
import type { RoomCheck } from "../budgets/budgets.ts";
import type { AutomationDeps } from "../deps.ts";
import type { Viewers } from "../notifications/presence.ts";

export interface WarmingDeps
  extends Pick<AutomationDeps, "store" | "log" | "catalog" | "control" | "coordinator" | "tasks"> {
  accounts: Pick<Accounts, "choose">;
  viewers: Pick<Viewers, "areLookingAt">;
  hasRoomFor: RoomCheck;
}
