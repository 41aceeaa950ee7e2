import { setImmediate as nextTick } from "node:timers/promises";
import { eraseChat, purgeErased } from "../store/erase.ts";
import type { Database } from "../store/schema/tables.ts";
import { leaveForOtherServers, readSessions } from "../store/sessions.ts";
import type { ProjectDeps } from "./deps.ts";

export type EraseDeps = Pick<ProjectDeps, "store" | "catalog" | "control" | "coordinator" | "serverId">;

/**
 * Erases chats that are in the trash, for good: from the log, from search, from the stored files and from our
 * transcripts. What a fork still shares is spared, and so is a chat that is not in the trash. Gives those that it erased.
 */
export async function eraseChats(deps: EraseDeps, chatIds: readonly string[]): Promise<string[]> {
  const erased: string[] = [];
  for (const id of chatIds) {
    if (!(await isInTrash(deps.store.db, id))) continue;
    if (await deps.control.exclusive(id, "session_shutdown", () => eraseHeld(deps, id))) erased.push(id);
    await nextTick();
  }
  deps.coordinator.signal("erased");
  if (erased.length > 0) await purgeErased(deps.store);
  return erased;
}

async function eraseHeld({ store, catalog, coordinator, serverId }: EraseDeps, id: string): Promise<boolean> {
  // Transcripts go first: after a crash in between, the store still says where to look, and the log can rebuild them.
  for (const { runtime, bound } of await readSessions(store.db, id))
    await catalog.providers.get(runtime)?.runtime.erase(bound);
  const isErased = await store.write(
    async ({ db }) => {
      if (!(await isInTrash(db, id))) return false;
      if (coordinator.isShared) await leaveForOtherServers(db, id, serverId);
      await eraseChat(db, id);
      return true;
    },
    { installation: true },
  );
  if (isErased) store.publish(id, { type: "erased" });
  return isErased;
}

async function isInTrash(db: Database, id: string): Promise<boolean> {
  const chat = await db.selectFrom("chats").select("trashedAt").where("id", "=", id).executeTakeFirst();
  return Boolean(chat?.trashedAt);
}
