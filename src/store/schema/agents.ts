import type { BudgetLimits } from "../../chat/budget.ts";
import type { SelfDriving } from "../../chat/self-driving.ts";

/** The tables of tokens, budgets and self-driving. As in the others, a flag is 0 or 1, and free text is JSON. */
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
  selfDriving: Omit<SelfDriving, "enabled"> & { projectId: string; enabled: number };
  children: { chatId: string; parentId: string; errandId: string; depth: number };
  /** Turns of child chats whose parent has been told of their end, or is not to be. */
  reportedTurns: { turnId: string };
  wakeUps: { id: string; chatId: string; errandId: string; dueAt: string; text: string };
}
