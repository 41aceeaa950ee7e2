import type { Logger } from "../base/logger.ts";
import type { Environment } from "../chat/config.ts";
import type { EraseDeps } from "../projects/erase-chats.ts";
import type { Accounts } from "../providers/accounts.ts";
import type { Keys } from "../text/keys.ts";
import type { PathListener, PathWatcher } from "./following/watch-paths.ts";

/** The dependencies of import, export and search. Undoing an import erases chats. */
export interface HistoryDeps extends EraseDeps {
  log: Logger;
  keys: Keys;
  accounts: Pick<Accounts, "list">;
  home: string;
  dataFolder: string;
  env: Environment;
  /** Takes the place of the system's watcher. */
  newWatcher?(listener: PathListener): Pick<PathWatcher, "add" | "close">;
}
