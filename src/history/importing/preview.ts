import type { ImportPreview } from "../../chat/import.ts";
import { hadChat } from "../../store/history/followed.ts";
import { readChatsOfFile, wasEmpty } from "../../store/history/imports.ts";
import type { Database } from "../../store/schema/tables.ts";
import type { FoundFile } from "./find-files.ts";
import { findHostedChat } from "./hosted.ts";
import { existingFolder } from "./projects.ts";
import type { ImportScan, TranscriptFile } from "./scan.ts";

/** Returns the chat that holds all of this file, if the file has not changed since it was read. */
export async function chatOfUnchanged(db: Database, { file, stamp }: FoundFile): Promise<string | undefined> {
  return (await readChatsOfFile(db, file)).find((earlier) => earlier.stamp === stamp)?.chatId;
}

export async function previewOf(db: Database, paths: string[], scan: ImportScan): Promise<ImportPreview> {
  const spoken: TranscriptFile[] = [];
  for (const found of scan.transcripts) if (found.hasMessages && !(await wasEmpty(db, found))) spoken.push(found);
  const candidates: { found: FoundFile | TranscriptFile; path: string | null }[] = [
    ...spoken.map((found) => ({ found, path: found.opening.folder ?? null })),
    ...scan.archives.map((found) => ({ found, path: null })),
  ];
  const folders = new Map<string | null, ImportPreview["folders"][number]>();
  const changed: TranscriptFile[] = [];
  let unchanged = 0;
  for (const { found, path } of candidates) {
    if ((await chatOfUnchanged(db, found)) || ("format" in found && (await findHostedChat(db, found)))) {
      unchanged += 1;
      continue;
    }
    if ("format" in found) changed.push(found);
    const folder = folders.get(path) ?? { path, exists: existingFolder(path) !== null, transcripts: 0, bytes: 0 };
    folders.set(path, { ...folder, transcripts: folder.transcripts + 1, bytes: folder.bytes + found.bytes });
  }
  const subagents = scan.subagents.length;
  const byCount = [...folders.values()].sort((a, b) => b.transcripts - a.transcripts);
  return {
    paths,
    folders: byCount,
    programs: await countNewChats(db, changed),
    unchanged,
    subagents,
    otherFiles: scan.size - candidates.length - subagents,
  };
}

/** A session may have several files. If any of them had a chat, that is here already or was erased. */
async function countNewChats(db: Database, transcripts: TranscriptFile[]): Promise<ImportPreview["programs"]> {
  const programs: ImportPreview["programs"] = [];
  for (const name of new Set(transcripts.map(({ format }) => format.name))) {
    const files = transcripts.filter(({ format }) => format.name === name);
    const sessions = new Set(files.map(({ file, opening }) => opening.sessionId ?? file));
    for (const { file, opening } of files) if (await hadChat(db, file)) sessions.delete(opening.sessionId ?? file);
    if (sessions.size > 0) programs.push({ name, chats: sessions.size });
  }
  return programs.sort((a, b) => b.chats - a.chats);
}
