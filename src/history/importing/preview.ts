import type { ImportPreview } from "../../chat/import.ts";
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
  const programs = new Map<string, number>();
  let unchanged = 0;
  for (const { found, path } of candidates) {
    if ((await chatOfUnchanged(db, found)) || ("format" in found && (await findHostedChat(db, found)))) {
      unchanged += 1;
      continue;
    }
    if ("format" in found) programs.set(found.format.name, (programs.get(found.format.name) ?? 0) + 1);
    const folder = folders.get(path) ?? { path, exists: existingFolder(path) !== null, transcripts: 0, bytes: 0 };
    folders.set(path, { ...folder, transcripts: folder.transcripts + 1, bytes: folder.bytes + found.bytes });
  }
  const subagents = scan.subagents.length;
  const byCount = [...folders.values()].sort((a, b) => b.transcripts - a.transcripts);
  const byProgram = [...programs].map(([name, transcripts]) => ({ name, transcripts }));
  byProgram.sort((a, b) => b.transcripts - a.transcripts);
  return {
    paths,
    folders: byCount,
    programs: byProgram,
    unchanged,
    subagents,
    otherFiles: scan.size - candidates.length - subagents,
  };
}
