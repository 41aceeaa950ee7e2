import type { Logger } from "../base/logger.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import type { Approvals } from "../prompts/approvals.ts";
import type { FileDeps } from "../prompts/mentioned-files.ts";
import type { Accounts } from "../providers/accounts.ts";
import type { Catalog } from "../providers/catalog.ts";
import type { Pool } from "../runtimes/pool.ts";
import type { Hooks } from "./hooks.ts";
import type { RetrySettings } from "./worker/retry.ts";

/** What the engine is built from. */
export interface EngineOptions extends FileDeps {
  catalog: Catalog;
  accounts: Accounts;
  log: Logger;
  /** Names this data folder, whose disk holds the transcripts. */
  serverId: string;
  /** How long a model may stay silent after a request. */
  firstEventMs: number;
  retry: RetrySettings;
  pool: { capacity: number; idleMs: number };
}

/** What the parts of the engine share. No other folder sees it. */
export interface EngineDeps extends EngineOptions {
  coordinator: Coordinator;
  approvals: Approvals;
  hooks: Hooks;
  /** Only agents that are processes are bounded in number. All are closed when long idle. */
  pools: { processes: Pool; others: Pool };
}
