import { readBindings, recordBranchCause } from "../../store/bindings.ts";
import { announceChat, readChatRow, updateChat } from "../../store/chats.ts";
import { readEvents } from "../../store/events.ts";
import { readRelatives } from "../../store/family.ts";
import { countImported, readImportedChat, updateImportedChat } from "../../store/history/imported.ts";
import { readChatsOfFile, saveOutcomes } from "../../store/history/imports.ts";
import { readFamilyEntries, replaceEntries, type StoredEntry } from "../../store/history/repair.ts";
import { insertHistory, readImportedPlaces, type StoredPlace } from "../../store/history/rows.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { readerVersion } from "../reading/formats.ts";
import type { SourceBranch, SourceEntry } from "../reading/transcript.ts";
import { type Growth, growChat } from "./grow-chat.ts";
import type { Job } from "./job.ts";
import { RowMaker } from "./row-maker.ts";
import type { Source } from "./source.ts";

const repaired = "Already imported. Its chat was rebuilt from the file, and keeps what was said in it since.";

/**
 * Makes the changes to a chat that adding to its end cannot: it takes a new name, and rebuilds a chat that an older
 * reader made or whose records have gained one ahead of them. Returns whether nothing is left to add.
 */
export async function repairIfNeeded(job: Job, source: Source, chatId: string): Promise<boolean> {
  const { db } = job.deps.store;
  // An older reader made a chat of each file of a Codex thread.
  for (const other of new Set((await readChatsOfFile(db, source.found.file)).map((each) => each.chatId)))
    if (other !== chatId && (await isOutdated(db, other))) await rebuild(job, source, other, false);
  await takeName(job, source, chatId);
  const isWrong = (await isOutdated(db, chatId)) || (await hasGap(db, source, chatId));
  return isWrong && rebuild(job, source, chatId, true);
}

async function isOutdated(db: Database, chatId: string): Promise<boolean> {
  return ((await readImportedChat(db, chatId))?.readerVersion ?? readerVersion) < readerVersion;
}

/** A fork's parent may turn up later, and a call may be written after its result was stored. */
async function hasGap(db: Database, { transcript, found }: Source, chatId: string): Promise<boolean> {
  const places = await readImportedPlaces(db, chatId, found.format.runtime);
  return transcript.branches.some(({ entries }) => {
    const firstNew = entries.findIndex(({ key, message }) => message && !places.has(key));
    return firstNew !== -1 && entries.findLastIndex(({ key, message }) => message && places.has(key)) > firstNew;
  });
}

/** A name that was given in the other program follows it, until the chat is renamed here. */
async function takeName({ deps: { store } }: Job, source: Source, chatId: string): Promise<void> {
  if (!source.isNamedByUser) return;
  const { title } = source;
  const isOurs = async (db: Database): Promise<boolean> => {
    const chat = await readChatRow(db, chatId);
    if (chat.title === title) return false;
    const [first] = await readEvents(db, chatId, 0, 1);
    const given = (await readImportedChat(db, chatId))?.title ?? (first?.type === "chat" ? first.chat.title : null);
    return Boolean(chat.titledByUser) && chat.title === given;
  };
  if (!(await isOurs(store.db))) return;
  const rename = async (transaction: Transaction): Promise<void> => {
    if (!(await isOurs(transaction.db))) return;
    await updateChat(transaction.db, chatId, { title });
    await updateImportedChat(transaction.db, chatId, { title });
    await announceChat(transaction, chatId);
  };
  await store.write(rename, { installation: true });
}

/** Entries keep their ids, and what was said here moves along with the entry that it followed. */
async function rebuild(job: Job, source: Source, chatId: string, isReported: boolean): Promise<boolean> {
  const { runtime } = source.found.format;
  const wanted = new Map<SourceBranch, SourceEntry[]>();
  for (const branch of source.transcript.branches) {
    const entries: SourceEntry[] = [];
    for await (const entry of source.entriesOf(branch)) entries.push(entry);
    wanted.set(branch, entries);
  }
  const keys = new Set([...wanted.values()].flat().map(({ key }) => key));
  const stored = await readFamilyEntries(job.deps.store.db, chatId);
  // A shorter copy of the file cannot replace what a fuller one gave.
  if (stored.some((each) => each.runtime === runtime && each.hasMessage && !keys.has(each.nativeId ?? "")))
    return false;

  let isWhole = true;
  await growChat(job, chatId, async ({ db, emit }, chat) => {
    const { old, others } = splitAtOwnTurns(await readFamilyEntries(db, chatId), runtime);
    const later = new Set(others.flatMap((each) => (each.runtime === runtime ? each.nativeId : [])));
    const ids = new Map(old.map(({ nativeId, id }) => [nativeId ?? "", id]));
    const places = new Map<string, StoredPlace>();
    const start = { chatId, runtime, model: source.model ?? chat.model, time: source.times.createdAt };
    const maker = new RowMaker({ ...start, lastPosition: 0, places, ids }, job);
    const isAtImportedEnd =
      old.some(({ id }) => id === chat.headId) && !old.some((each) => each.parentId === chat.headId);
    const growth: Growth = { others: [] };
    isWhole = later.size === 0;

    async function insert(): Promise<{ turns: number; placeOf: Map<string, StoredPlace> }> {
      for (const [branch, entries] of wanted) {
        if (branch.after && !places.has(branch.after.key)) continue;
        maker.moveTo((branch.after && places.get(branch.after.key)) ?? null);
        const end = entries.findIndex(({ key }) => later.has(key));
        for (const entry of end === -1 ? entries : entries.slice(0, end)) {
          maker.add(entry);
          if (maker.isFull) await insertHistory(db, maker.take());
        }
        if (branch === source.transcript.live && isAtImportedEnd) growth.live = maker.tip?.id;
        else if (maker.tip && entries.length > 0) growth.others.push(maker.tip.id);
      }
      await insertHistory(db, maker.take());
      // An old entry with no place would leave all that follows it without a parent.
      if (old.some(({ nativeId, hasMessage }) => hasMessage && !places.has(nativeId ?? "")))
        throw new Error("Its records are in another order than those of its chat.");
      return { turns: maker.newTurns, placeOf: placesAfter(old, places) };
    }
    await replaceEntries(db, { chatId, old, others, insert });

    // An agent's session holds the history as it was, so it must be written anew.
    for (const id of [chatId, ...(await readRelatives(db, chatId))])
      if ((await readBindings(db, id)).size > 0) await recordBranchCause(db, id, "branch_diverged");
    await emit(chatId, { type: "rewound" });
    await countImported(db, chatId, "importedRewinds", 1);
    await updateImportedChat(db, chatId, { readerVersion });
    if (!chat.titledByUser && source.givenTitle) await updateChat(db, chatId, { title: source.title });
    if (source.times.updatedAt > chat.updatedAt) await updateChat(db, chatId, { updatedAt: source.times.updatedAt });
    if (isReported && isWhole) await saveOutcomes(db, job.importId, source.outcomes("appended", repaired, chatId));
    return growth;
  });
  return isWhole;
}

/** Records that an import added after a turn that was taken here stay where they are. */
function splitAtOwnTurns(entries: StoredEntry[], runtime: string): { old: StoredEntry[]; others: StoredEntry[] } {
  const old = new Set<string | null>([null]);
  for (const entry of entries) if (entry.runtime === runtime && old.has(entry.parentId)) old.add(entry.id);
  return { old: entries.filter(({ id }) => old.has(id)), others: entries.filter(({ id }) => !old.has(id)) };
}

/**
 * Gives the place from which to go on for each old entry. That is after all that preceded it before, and at the end of
 * a turn also after what that turn had lost to a false branch.
 */
function placesAfter(old: StoredEntry[], places: Map<string, StoredPlace>): Map<string, StoredPlace> {
  const after = new Map<string, StoredPlace>();
  const [endOfTurn, lastOfOldTurn] = [new Map<string, StoredPlace>(), new Map<string, string>()];
  const deeper = (a?: StoredPlace, b?: StoredPlace): StoredPlace | undefined =>
    !a || (b && b.depth > a.depth) ? b : a;
  for (const { id, parentId, nativeId, turnId } of old) {
    const own = places.get(nativeId ?? "");
    const place = deeper(own, after.get(parentId ?? ""));
    if (place) after.set(id, place);
    if (own) endOfTurn.set(own.turnId, deeper(own, endOfTurn.get(own.turnId)) ?? own);
    lastOfOldTurn.set(turnId, id);
  }
  for (const id of lastOfOldTurn.values()) {
    const end = endOfTurn.get(after.get(id)?.turnId ?? "");
    if (end) after.set(id, end);
  }
  return after;
}
