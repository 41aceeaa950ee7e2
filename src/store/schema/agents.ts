import type { BudgetLimits } from "../../chat/budget.ts";
import type { CacheMiss } from "../../chat/reasons.ts";
import type { SelfDriving } from "../../chat/self-driving.ts";
import type { TokenTotals, Turn } from "../../chat/turn.ts";

/** The tables of tokens, budgets, spending and self-driving. As in the others, a flag is 0 or 1, and free text is JSON. */
export interface AgentTables {
  tokens: {
    id: string;
    name: string;
    hash: string;
    readOnly: number;
    projectIds: string | null;
    createdAt: string;
    usedAt: string | null;
  };
  tokenUploads: { tokenId: string; hash: string };
  budgets: BudgetLimits & { id: string; projectId: string | null };
  /** The last warning of each budget, so that none is given twice. */
  budgetWarnings: { meter: string; occasion: string };
  /** It refers to nothing by a foreign key, since it outlives turns, chats and projects. */
  spending: TokenTotals & {
    turnId: string;
    /** A row with this holds that pause's refreshes of one day, and no turn. */
    pauseId?: string | null;
    chatId: string;
    /** The project in which the turn began. */
    projectId: string | null;
    origin: Turn["origin"] | "refresh";
    errandId: string | null;
    budgetUsd: number | null;
    model: string;
    reason: string | null;
    account: string | null;
    cacheMiss: CacheMiss | null;
    /** This is the cost as far as it is known. `unpriced` says that some of it is not. */
    costUsd: number;
    unpriced: number;
    /** The part of `costUsd` that a plan covered. */
    planCostUsd: number;
    endedAt: string | null;
  };
  /** The deleted projects in which something was spent. */
  deletedProjects: { id: string; name: string; pathDigest: string };
  selfDriving: Omit<SelfDriving, "enabled"> & { projectId: string; enabled: number };
  children: { chatId: string; parentId: string; errandId: string; depth: number };
  /** Turns of child chats whose parent has been sent their result, or is not to get it. */
  reportedTurns: { turnId: string };
  wakeUps: { id: string; chatId: string; errandId: string; dueAt: string; text: string };
}
