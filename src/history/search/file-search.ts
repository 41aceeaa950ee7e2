import { posix } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import { pathInside } from "../../base/paths.ts";
import { limits } from "../../chat/limits.ts";
import { type ChangeInChat, readFileChanges } from "../../store/history/file-changes.ts";
import type { DocumentFilter } from "../../store/history/search.ts";
import type { Database } from "../../store/schema/tables.ts";
import { plainPath } from "./changed-files.ts";
import type { ShowingChat, ShowingChats } from "./showing-chats.ts";

/** Its path starts in the project's folder, if it lies there. */
export type FoundChange = ChangeInChat & { chat: ShowingChat };

interface Sought {
  path: string;
  filter: DocumentFilter;
  /** The path may be only the end of the file's. */
  isEnding: boolean;
}

/**
 * Finds each chat's last change to a file, newest first. A relative path starts in a project's folder. If no chat changed
 * that file, it may be the end of a longer path, unless it starts with `./`.
 */
export async function findChanges(
  db: Database,
  typed: string,
  filter: DocumentFilter,
  chats: ShowingChats,
  wanted: number,
): Promise<FoundChange[]> {
  const path = plainPath(typed);
  const exact = await followRenames(db, { path, filter, isEnding: false }, chats, wanted);
  if (exact.length > 0 || /^\.?\//.test(typed)) return exact;
  return followRenames(db, { path, filter, isEnding: true }, chats, wanted);
}

async function followRenames(db: Database, first: Sought, chats: ShowingChats, wanted: number): Promise<FoundChange[]> {
  const found: FoundChange[] = [];
  const names = new Map([["", first]]);
  for (const sought of names.values()) {
    const seen = new Set<string>();
    for await (const change of changesTo(db, sought, chats)) {
      const { renamedFrom, projectId, createdAt, shownAt, chatId } = change;
      const earlier = `${projectId} ${renamedFrom}`;
      // Whatever took the old name after the rename is another file.
      const filter = { ...sought.filter, projectId: projectId ?? undefined, until: createdAt };
      if (renamedFrom !== null && !names.has(earlier))
        names.set(earlier, { path: fromProject(change, renamedFrom), filter, isEnding: false });
      const chat = await chats.showing({ chatId, entryId: shownAt });
      if (!chat) continue;
      found.push({ ...change, chat, path: fromProject(change, change.path) });
      if (seen.add(chat.id).size > wanted) break;
    }
  }
  const byChat = new Map<string, FoundChange>();
  for (const change of found.sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt))) {
    const later = byChat.get(change.chat.id);
    byChat.set(change.chat.id, later ? { ...later, isSure: later.isSure || change.isSure } : change);
  }
  return [...byChat.values()].slice(0, wanted);
}

async function* changesTo(db: Database, sought: Sought, chats: ShowingChats): AsyncGenerator<ChangeInChat> {
  const { path, filter, isEnding } = sought;
  for (let offset = 0, limit: number = limits.sliceRows; ; offset += limit, limit *= 2) {
    const page = await readFileChanges(db, posix.basename(path), filter, { offset, limit });
    const recent = page.filter(({ createdAt }) => createdAt >= (filter.since ?? ""));
    const own = recent.filter((change) => {
      const changed = fromProject(change, change.path);
      return changed === fromProject(change, path) || (isEnding && changed.endsWith(`/${path}`));
    });
    await chats.expect(own.map(({ chatId }) => chatId));
    yield* own;
    if (recent.length < limit) return;
    await nextTick();
  }
}

/** A worktree may lie inside its project's folder, so it is tried first. */
function fromProject({ workedIn, worktree, projectPath, importedFrom }: ChangeInChat, path: string): string {
  const folders = [workedIn, worktree, projectPath, importedFrom].flatMap((each) => (each ? plainPath(each) : []));
  const absolute = path.startsWith("../") ? posix.join(folders[0] ?? "", path) : path;
  return folders.map((folder) => pathInside(absolute, folder)).find(Boolean) ?? absolute;
}
