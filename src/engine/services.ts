import type { RuleSources } from "../runtimes/runtime.ts";
import type { Sandbox } from "../runtimes/sandbox.ts";
import type { Store } from "../store/store.ts";
import type { Keys } from "../text/keys.ts";
import type { Accounts } from "./accounts.ts";
import type { Approvals } from "./approvals.ts";
import type { Catalog } from "./catalog.ts";
import type { Cluster } from "./cluster.ts";
import type { TurnHook } from "./hooks.ts";
import type { Pool } from "./pool.ts";

/** Never given a prompt, a reply or a key. */
export interface Logger {
  info(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

/** Takes our keys out of an error's text, even those that are too short to be blanked elsewhere. */
export type Redact = (text: string) => string;

/** What the parts of the engine share. */
export interface Services {
  store: Store;
  /** Absent where this server has its database to itself. */
  cluster?: Cluster;
  catalog: Catalog;
  accounts: Accounts;
  /** Only agents that are processes are bounded in number. All are closed when long idle. */
  pools: { processes: Pool; others: Pool };
  approvals: Approvals;
  hooks: TurnHook[];
  log: Logger;
  /** Names this data folder, whose disk holds the transcripts. */
  serverId: string;
  /** What `~` stands for in a path. */
  home: string;
  /** The config folders whose permission rules hold for every agent. */
  configFolders: RuleSources["configFolders"];
  firstEventMs: number;
  /** For an agent that may write to these folders. Throws a `Problem` where there can be none. */
  newSandbox(...folders: string[]): Sandbox;
  redact: Redact;
  keys: Keys;
}
