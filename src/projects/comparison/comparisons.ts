import { type Chat, titleFrom } from "../../chat/chat.ts";
import type { ComparedTurn, Comparison, NewComparison } from "../../chat/comparison.ts";
import { Problem } from "../../chat/problem.ts";
import type { TurnTerms } from "../../chat/starter.ts";
import {
  announceChat,
  type ChatRow,
  countChatsInWorktree,
  readChat,
  readChatRow,
  readChatRows,
  readLivingChat,
  updateChat,
} from "../../store/chats.ts";
import {
  type ComparedRow,
  findCompared,
  readComparedOf,
  readComparison,
  readUnfinishedParents,
  updateCompared,
} from "../../store/comparisons.ts";
import { readPrompts } from "../../store/prompts.ts";
import { now } from "../../store/schema/tables.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { requireFolder, workingFolderOf } from "../../workspace/folders.ts";
import { type ProjectDeps, requireIdle } from "../deps.ts";
import { applyCopy, copyFolderOf, removeCopy } from "./copies.ts";
import { type ComparisonDeps, discardUnfinished, itemsOf, startComparison, withComparisonLock } from "./start.ts";

/** Tries one prompt on several models. Each `id` is a chat's. */
export interface Comparisons {
  /** Forks the chat for each model and sends each the prompt. A second call with the same key gives the same items. */
  start(id: string, comparison: NewComparison, idempotencyKey?: string, terms?: TurnTerms): Promise<ComparedTurn[]>;
  /** Returns the latest comparison that began in the chat, or else the one that made it. */
  get(id: string): Promise<Comparison>;
  /** Makes this fork the chat to go on in, and stops and archives the others. */
  keep(id: string): Promise<Chat>;
}

export function openComparisons(deps: ComparisonDeps): { api: Comparisons; close(): Promise<void> } {
  // This is not awaited, since it waits for the comparisons that other servers are starting.
  const recovering = recover(deps).catch((err) => deps.log.error({ err }, "could not undo a comparison"));
  const api: Comparisons = {
    start: (...request) => startComparison(deps, ...request),
    get: (id) => readLatest(deps, id),
    keep: (id) => keep(deps, id),
  };
  return { api, close: () => recovering };
}

async function recover(deps: ComparisonDeps): Promise<void> {
  for (const parentId of await readUnfinishedParents(deps.store.db))
    await withComparisonLock(deps, parentId, () => discardUnfinished(deps, parentId));
}

async function readLatest({ store: { db } }: ProjectDeps, chatId: string): Promise<Comparison> {
  const { projectId } = await readChatRow(db, chatId);
  const row = [...(await readComparedOf(db, chatId)), await findCompared(db, chatId)].find((each) => each?.turnId);
  if (!row) throw new Problem("not_found", "This chat is in no comparison.", "Compare models in it first.");
  const items = itemsOf(await readComparison(db, row.comparisonId, projectId));
  return { parentId: row.parentId, keptId: row.keptId, items };
}

async function keep(deps: ProjectDeps, chatId: string): Promise<Chat> {
  const { store, engine, control } = deps;
  const { projectId } = await readLivingChat(store.db, chatId);
  const own = await findCompared(store.db, chatId);
  if (!own?.turnId)
    throw new Problem("conflict", "This chat is not one of a comparison's forks.", "Keep one of those.");
  return withComparisonLock(deps, own.parentId, async () => {
    const rows = await readComparison(store.db, own.comparisonId, projectId);
    const keptId = rows[0]?.keptId ?? null;
    const parent = (await readChatRows(store.db, { id: own.parentId })).find((chat) => chat.projectId === projectId);
    await leaveCopy(deps, chatId, parent, keptId);
    if (keptId === chatId) return readChat(store.db, chatId);
    const others = rows.map((row) => row.chatId).filter((id) => id !== chatId);
    for (const id of others) {
      if (!(await control.isBusy(id))) continue;
      await control.cancelQueue(id);
      await engine.chats.stop(id);
    }
    // A parent that has not gone on holds nothing that the kept fork lacks.
    const isReplaced = parent && parent.updatedAt <= own.createdAt && !(await control.isBusy(parent.id));
    const replaced = isReplaced ? parent : undefined;
    for (const id of replaced ? [...others, replaced.id] : others) await engine.chats.change(id, { archived: true });
    return recordChoice(deps, own, rows, replaced);
  });
}

/** A plain copy has no branch to merge, so its changes go back now, and the chat goes on where its parent works. */
async function leaveCopy(
  deps: ProjectDeps,
  chatId: string,
  parent: ChatRow | undefined,
  keptId: string | null,
): Promise<void> {
  const { store, control } = deps;
  const { chat, project } = await readChatContext(store.db, chatId);
  const copy = copyFolderOf(deps, chatId);
  if (chat.worktree !== copy) return;
  const worktree = parent?.worktree ?? null;
  const folder = worktree ?? workingFolderOf(project);
  if (keptId !== null && keptId !== chatId) {
    const detail = `Another model was kept, and its changes are already in ${folder}.`;
    throw new Problem("conflict", detail, `Take what you need from ${copy}.`);
  }
  requireFolder(folder);
  await requireIdle(deps, chatId);
  await control.exclusive(chatId, "folder_changed", async () => {
    await applyCopy(copy, folder);
    await store.write(
      async ({ db }) => {
        await updateChat(db, chatId, { worktree });
        await updateCompared(db, chatId, { movedAfter: (await readChatRow(db, chatId)).headId });
      },
      { chatId, durable: true },
    );
    if ((await countChatsInWorktree(store.db, copy)) === 0)
      await deps.supervisor.endIn(copy).then(() => removeCopy(copy));
  });
}

/** The kept fork takes the name and the star of the parent that it replaces. */
function recordChoice(
  { store }: ProjectDeps,
  { chatId, turnId, parentId }: ComparedRow,
  rows: ComparedRow[],
  replaced: ChatRow | undefined,
): Promise<Chat> {
  return store.write(
    async (transaction) => {
      const { db } = transaction;
      await updateChat(db, chatId, { archived: 0, updatedAt: now() });
      if (replaced && !(await readChatRow(db, chatId)).titledByUser) {
        const [prompt] = turnId ? await readPrompts(db, turnId) : [];
        const { title, titledByUser, starred } = replaced;
        await updateChat(db, chatId, { title: title ?? titleFrom(prompt?.text ?? ""), titledByUser, starred });
      }
      for (const row of rows) {
        await updateCompared(db, row.chatId, { keptId: chatId });
        await announceChat(transaction, row.chatId);
      }
      for (const { id } of await readChatRows(db, { id: parentId })) await announceChat(transaction, id);
      return readChat(db, chatId);
    },
    { installation: true },
  );
}
