import type { Logger } from "../base/logger.ts";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import type { ChatControl, Engine } from "../engine/index.ts";
import type { Accounts } from "../providers/accounts.ts";
import type { Catalog } from "../providers/catalog.ts";
import { readChat } from "../store/chats.ts";
import type { Store } from "../store/store.ts";
import type { ShellDeps } from "../workspace/shell.ts";
import type { Supervisor } from "./running/supervisor.ts";

/** The dependencies of the operations on projects. */
export interface ProjectDeps extends ShellDeps {
  store: Store;
  log: Logger;
  catalog: Catalog;
  accounts: Accounts;
  engine: Pick<Engine, "chats">;
  control: ChatControl;
  coordinator: Coordinator;
  supervisor: Supervisor;
  serverId: string;
  dataFolder: string;
  /** A folder that all servers see, where the data folder is one server's alone. */
  sharedFolder?: string;
  /** Git runs in the user's own environment, without our secrets. */
  env: Environment;
}

/** Returns the folder that holds the projects that Throughline makes, and their checkpoints. */
export function sharedFolderOf({ sharedFolder, dataFolder }: Pick<ProjectDeps, "sharedFolder" | "dataFolder">): string {
  return sharedFolder ?? dataFolder;
}

export function dataFoldersOf(deps: ProjectDeps): string[] {
  return [deps.dataFolder, sharedFolderOf(deps)];
}

/** Guards a change that would pull files from under a working agent. */
export async function requireIdle({ store, control }: ProjectDeps, chatId: string): Promise<void> {
  if ((await readChat(store.db, chatId)).inTerminal) {
    throw new Problem("conflict", "This chat is open in a terminal.", "Leave Claude Code there first.");
  }
  if (!(await control.isBusy(chatId))) return;
  throw new Problem("conflict", "This chat is at work.", "Wait for its turns to end, or stop them.");
}
