import { splitModelId, withoutDate } from "../../chat/model.ts";
import { defaultChatRow, insertChat, readChat } from "../../store/chats.ts";
import { insertImportedChat, markUnfinished } from "../../store/history/imported.ts";
import { saveOutcomes } from "../../store/history/imports.ts";
import { insertBranches, insertHistory, type StoredPlace } from "../../store/history/rows.ts";
import type { Transaction } from "../../store/transaction.ts";
import { readerVersion } from "../reading/formats.ts";
import { type Batch, writeChats } from "./batch.ts";
import { offerToHost } from "./hosted.ts";
import type { Job } from "./job.ts";
import { projectOfFolder } from "./projects.ts";
import { RowMaker } from "./row-maker.ts";
import type { Source } from "./source.ts";

/**
 * Picks a model of the agent that wrote the chat, or else the model that it had, if either can be used here. Otherwise
 * it picks the default.
 */
export function modelHere({ deps: { catalog } }: Job, model: string | undefined, format?: string): string {
  const usable = catalog.usableIds();
  const natives = format ? usable.filter((id) => catalog.runtimeOf(id)?.continuesImportsOf === format) : [];
  const { name } = splitModelId(model ?? "");
  const native = natives.find((id) => splitModelId(id).name === name) ?? natives[0];
  const isUsable = model !== undefined && (usable.includes(model) || usable.includes(withoutDate(model)));
  return native ?? (isUsable ? model : catalog.defaultModel());
}

/**
 * Writes a chat in pieces, so that other work goes on between them. Nothing leads to those pieces until the last
 * transaction adds the chat itself, so a crash leaves no half chat, only rows that the next start sweeps away.
 */
export async function importNewChat(job: Job, source: Source, batch: Batch): Promise<void> {
  const { found, transcript, times, title } = source;
  const blank = defaultChatRow("", modelHere(job, source.model, found.format.runtime));
  const chatId = blank.id;
  const places = new Map<string, StoredPlace>();
  const start = { chatId, runtime: found.format.runtime, model: source.model ?? blank.model, time: times.createdAt };
  const maker = new RowMaker({ ...start, lastPosition: 0, places }, job);
  const otherHeads: string[] = [];
  let headId: string | null = null;
  let isInPieces = false;

  for (const branch of transcript.branches) {
    maker.moveTo((branch.after && places.get(branch.after.key)) ?? null);
    for await (const entry of source.entriesOf(branch)) {
      maker.add(entry);
      if (!maker.isFull) continue;
      if (!isInPieces) await batch.flush();
      isInPieces = true;
      await job.write(({ db }) => markUnfinished(db, chatId).then(() => insertHistory(db, maker.take())));
      await job.throttle();
    }
    if (branch === transcript.live) headId = maker.tip?.id ?? null;
    else if (maker.tip && branch.entries.length > 0) otherHeads.push(maker.tip.id);
  }

  const [chars, history, { identity }] = [maker.chars, maker.take(), source];
  const outcomes = source.outcomes("chat", "", chatId);
  const finish = async (transaction: Transaction): Promise<void> => {
    const { db } = transaction;
    const projectId = await projectOfFolder(job, transaction, found.opening.folder, {}, source.neighbours);
    const titledByUser = Number(source.isNamedByUser);
    await insertChat(db, { ...blank, ...times, projectId, title, titledByUser, headId, cause: "imported" });
    await offerToHost(db, found, chatId);
    await insertBranches(db, chatId, otherHeads);
    await insertImportedChat(db, {
      chatId,
      importId: job.importId,
      source: identity,
      importedTurns: maker.newTurns,
      readerVersion,
    });
    await saveOutcomes(db, job.importId, outcomes);
    await transaction.emit(chatId, { type: "chat", chat: await readChat(db, chatId) });
  };
  const chat = { found, identity, chars, history, finish };
  await (isInPieces ? writeChats(job, [chat]) : batch.add(chat));
}
