import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import type { Core } from "../engine/core.ts";
import { readChat } from "../store/chats.ts";
import { readNextTurn } from "../store/queue.ts";
import { readTurnRows } from "../store/turns.ts";

/** What work on projects is done with. */
export interface ProjectDeps {
  core: Core;
  dataFolder: string;
  /** A folder that all servers see, where the data folder is one server's alone. */
  sharedFolder?: string;
  /** For git: the user's own environment, without our secrets. */
  env: Environment;
}

/** Where the folders that Throughline makes for projects lie, and their checkpoints. */
export function sharedFolderOf({ sharedFolder, dataFolder }: Pick<ProjectDeps, "sharedFolder" | "dataFolder">): string {
  return sharedFolder ?? dataFolder;
}

/** For a change that would pull files from under a working agent. */
export async function requireIdle({ store, workers }: Core, chatId: string): Promise<void> {
  if ((await readChat(store.db, chatId)).inTerminal) {
    throw new Problem("conflict", "This chat is open in a terminal.", "Leave Claude Code there first.");
  }
  const next = await readNextTurn(store.db, chatId);
  const [running] = await readTurnRows(store.db, { status: "running", chatId, limit: 1 });
  if (!next && !running && !(await workers.backgroundOf(chatId))?.busy) return;
  throw new Problem("conflict", "This chat is at work.", "Wait for its turns to end, or stop them.");
}
