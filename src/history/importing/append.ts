import { anyReaches } from "../../store/branches.ts";
import { type ChatRow, readChatRow, updateChat } from "../../store/chats.ts";
import { saveFollowedChat } from "../../store/history/followed.ts";
import { hasOwnTurn, isAtNewestTurn, wasRewound } from "../../store/history/imported.ts";
import { saveOutcomes } from "../../store/history/imports.ts";
import {
  countTurns,
  findPlace,
  insertHistory,
  readImportedPlaces,
  type StoredPlace,
} from "../../store/history/rows.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readTurnRow } from "../../store/turns.ts";
import type { SourceBranch, SourceEntry } from "../reading/transcript.ts";
import { describeGrowth, type Growth, growChat } from "./grow-chat.ts";
import type { Job } from "./job.ts";
import { RowMaker } from "./row-maker.ts";
import type { Source } from "./source.ts";

/** What a branch has gained, and the last of its entries that is stored. */
interface Gain {
  branch: SourceBranch;
  entries: SourceEntry[];
  storedTip: StoredPlace | undefined;
}

export const alreadyImported = "Already imported.";

/** Adds to a chat what its files have gained since they were last read. */
export async function appendToChat(job: Job, source: Source, chatId: string): Promise<void> {
  const { store } = job.deps;
  const { runtime, name: program } = source.found.format;
  const places = await readImportedPlaces(store.db, chatId, runtime);
  const gains = await findGains(job, source, places);
  const messages = gains.flatMap(({ entries }) => entries.filter(({ message }) => message)).length;
  const { title, titledByUser } = await readChatRow(store.db, chatId);
  // An older copy of a file gains nothing, so it does not bring back a title that the program has since replaced.
  const isNewest = source.isNamedByUser || gains.length > 0 || source.found.row !== undefined;
  const isRenamed = isNewest && source.givenTitle !== undefined && !titledByUser && source.title !== title;
  // A record with no message may hold a reply's usage, but is not worth a branch beside the turns that were taken here.
  const hasRecords = job.isFollowing && gains.length > 0 && !(await hasOwnTurn(store.db, chatId));
  const added = messages > 0 || hasRecords ? gains : [];
  if (added.length === 0 && !isRenamed) {
    return store.write(({ db }) => saveOutcomes(db, job.importId, source.outcomes("known", alreadyImported, chatId)), {
      area: "imports",
    });
  }

  await growChat(job, chatId, async ({ db }, chat) => {
    const { updatedAt } = source.times;
    const { lastPosition } = await countTurns(db, chatId);
    const start = { chatId, runtime, model: source.model ?? chat.model, time: updatedAt };
    const maker = new RowMaker({ ...start, lastPosition, places }, job);
    const wasUpToDate = job.isFollowing && (await isAtNewestTurn(db, chat));
    const growth: Growth = { others: [], program };
    for (const { branch, entries, storedTip } of added) {
      const isLive = branch === source.transcript.live;
      const beyond = storedTip && isLive ? await headBeyond(db, chat, storedTip) : undefined;
      // A terminal that is still at work has not seen the later turns, so what it says is a branch of its own.
      // Where none was taken here, the later turns are ones that the program has undone and deleted, as opencode does.
      const isBranch = job.isFollowing || !(await hasOwnTurn(db, chatId));
      const head = isBranch && beyond?.turnId !== storedTip?.turnId ? undefined : beyond;
      if (head || !storedTip) maker.moveTo(head ?? (branch.after && places.get(branch.after.key)) ?? null);
      else maker.moveTo(storedTip, await readTurnRow(db, storedTip.turnId));
      // A user who has gone back here, or to another branch, is not pulled along by the terminal.
      const isElsewhere = !wasUpToDate && (maker.tip?.id ?? null) !== chat.headId;
      const isLeft = isLive && job.isFollowing && isElsewhere && (await wasRewound(db, chatId));
      if (isLeft) await saveFollowedChat(db, chatId, program, { diverged: 1 });
      for (const entry of entries) {
        maker.add(entry);
        if (maker.isFull) await insertHistory(db, maker.take());
      }
      if (isLive && !isLeft) growth.live = maker.tip?.id;
      else if (maker.tip) growth.others.push(maker.tip.id);
    }
    await insertHistory(db, maker.take());
    const named = source.givenTitle && !chat.titledByUser ? { title: source.title } : {};
    const dated = updatedAt > chat.updatedAt ? { updatedAt } : {};
    await updateChat(db, chatId, { id: chatId, ...named, ...dated });
    await saveOutcomes(db, job.importId, source.outcomes("appended", describeGrowth(messages), chatId));
    return growth;
  });
}

async function findGains(job: Job, source: Source, places: ReadonlyMap<string, StoredPlace>): Promise<Gain[]> {
  const gains: Gain[] = [];
  for (const branch of source.transcript.branches) {
    const gain: Gain = { branch, entries: [], storedTip: undefined };
    for await (const entry of source.entriesOf(branch)) {
      await job.throttle();
      const place = places.get(entry.key);
      // A subagent that no call started was stored at the end of whichever branch was then the last.
      const isOnBranch = !entry.agent || entry.agent.callId !== undefined || source.transcript.branches.length === 1;
      if (!place) gain.entries.push(entry);
      else if (isOnBranch && place.depth > (gain.storedTip?.depth ?? 0)) gain.storedTip = place;
    }
    if (gain.entries.length > 0) gains.push(gain);
  }
  return gains;
}

/** Where the chat has gone on from the stored end of a branch, what the file has gained comes after that. */
async function headBeyond(db: Database, { headId }: ChatRow, tip: StoredPlace): Promise<StoredPlace | undefined> {
  const isBeyond = headId !== null && headId !== tip.id && (await anyReaches(db, [headId], tip.id));
  return isBeyond ? findPlace(db, headId) : undefined;
}
