import { basename } from "node:path";
import { messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { eraseUnfinishedChat } from "../../store/erase.ts";
import { findChatOfSource, readUnfinished } from "../../store/history/imported.ts";
import {
  type FileOutcome,
  readChatsOfFile,
  readReportedFiles,
  saveOutcomes,
  updateImport,
} from "../../store/history/imports.ts";
import { readImportedPlaces } from "../../store/history/rows.ts";
import type { Transaction } from "../../store/transaction.ts";
import { isSqliteError, problemOfStore } from "../../store/trouble.ts";
import { Spool } from "../reading/spool.ts";
import { alreadyImported, appendToChat } from "./append.ts";
import { Batch } from "./batch.ts";
import type { FoundFile } from "./find-files.ts";
import { alreadyHosted, findHostedChat } from "./hosted.ts";
import type { Job } from "./job.ts";
import { importNewChat } from "./new-chat.ts";
import { chatOfUnchanged } from "./preview.ts";
import { repairIfNeeded } from "./repair.ts";
import { restoreArchive } from "./restore.ts";
import { ImportScan, type TranscriptFile } from "./scan.ts";
import { partOf, Source } from "./source.ts";

/** Gives every file under the paths an outcome, one chat at a time. `afterChat` is awaited between chats. */
export async function runImport(job: Job, paths: readonly string[], afterChat: () => Promise<void>): Promise<void> {
  const { store } = job.deps;
  await job.write(sweepUnfinished);
  const scan = await ImportScan.of(paths, job.dataFolder, job.throttle);
  await job.write(({ db }) => updateImport(db, job.importId, { files: scan.size }));
  await report(job, scan.unusable);

  const batch = new Batch(job, (found, write) => importOne(job, found, write));
  for (const found of scan.transcripts) {
    await importOne(job, found, () => importTranscript(job, scan, found, batch));
    await afterChat();
  }
  await batch.flush();
  for (const found of scan.archives) {
    await importOne(job, found, () => restoreArchive(job, found));
    await afterChat();
  }
  const reported = new Set(await readReportedFiles(store.db, job.importId));
  const reason = "It is a subagent's transcript, and its chat is not among the files that were imported.";
  const orphans = scan.subagents.filter(({ file }) => !reported.has(file));
  await report(
    job,
    orphans.map(({ file, stamp }) => ({ file, stamp, outcome: "other", reason })),
  );
}

/** Erases the rows of chats that an import did not finish. No other import may be under way. */
export async function sweepUnfinished({ db }: Transaction): Promise<void> {
  for (const chatId of await readUnfinished(db)) await eraseUnfinishedChat(db, chatId);
}

async function report(job: Job, outcomes: FileOutcome[]): Promise<void> {
  for (let at = 0; at < outcomes.length; at += limits.sliceRows) {
    await job.write(({ db }) => saveOutcomes(db, job.importId, outcomes.slice(at, at + limits.sliceRows)));
    await job.throttle();
  }
}

/** Whatever goes wrong with one file costs that file alone. Only a cancel or a failing database ends the import. */
async function importOne(job: Job, { file, stamp }: FoundFile, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (err) {
    await job.write(sweepUnfinished);
    await job.throttle();
    if (problemOfStore(err) || isSqliteError(err, "ioError")) throw err;
    if (!(err instanceof Problem)) job.deps.log.error({ err, importId: job.importId }, "could not import a file");
    const reason = err instanceof Problem ? err.message : `It could not be imported: ${messageOf(err)}`;
    await report(job, [{ file, stamp, outcome: "failed", reason }]);
  }
}

async function importTranscript(job: Job, scan: ImportScan, found: TranscriptFile, batch: Batch): Promise<void> {
  const { file, stamp } = found;
  const chatId = await findHostedChat(job.deps.store.db, found);
  if (chatId) return report(job, [{ file, stamp, chatId, outcome: "known", reason: alreadyHosted }]);
  // Only a full read tells all the sessions in a file, but it is named after its own.
  const parts = scan.subagentsOf([found.opening.sessionId, basename(found.file, ".jsonl")]);
  const unchanged = await outcomesIfUnchanged(job, found, parts);
  if (unchanged) return report(job, unchanged);
  const spool = new Spool(job.dataFolder);
  try {
    await importSource(job, await Source.read(job, scan, found, spool), batch);
  } finally {
    spool.close();
  }
}

export async function importSource(job: Job, source: Source, batch: Batch): Promise<void> {
  if (!source.first) return report(job, source.outcomes("empty", "It holds no conversation."));
  if (batch.holds(source.identity)) await batch.flush();
  const chatId = await findChat(job, source);
  if (!chatId) return importNewChat(job, source, batch);
  if (!(await repairIfNeeded(job, source, chatId))) await appendToChat(job, source, chatId);
}

async function outcomesIfUnchanged(
  job: Job,
  found: TranscriptFile,
  parts: TranscriptFile[],
): Promise<FileOutcome[] | null> {
  const outcomes: FileOutcome[] = [];
  for (const each of [found, ...parts]) {
    const chatId = await chatOfUnchanged(job.deps.store.db, each);
    if (!chatId) return null;
    const verdict = each === found ? ({ outcome: "known", reason: alreadyImported } as const) : partOf(found);
    outcomes.push({ file: each.file, stamp: each.stamp, chatId, ...verdict });
  }
  return outcomes;
}

/** A file that goes on under a new session id, or that was repaired, is still known by its path and its records. */
export async function findChat({ deps: { store } }: Job, source: Source): Promise<string | undefined> {
  const same = await findChatOfSource(store.db, source.identity);
  if (same) return same;
  const { file, format } = source.found;
  const earlier = new Set((await readChatsOfFile(store.db, file)).map(({ chatId }) => chatId));
  for (const chatId of earlier) {
    const places = await readImportedPlaces(store.db, chatId, format.runtime);
    if (source.entries.some(({ key, message }) => message && places.has(key))) return chatId;
  }
  return undefined;
}
