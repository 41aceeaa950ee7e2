import { plural } from "./amounts.ts";
import type { Import, ImportPreview, ImportSummary, SkippedKind } from "./import.ts";

// The sentences that the terminal and the web app both use of an import.

export const skippedKinds: Record<SkippedKind, string> = {
  failed: "Not imported",
  appended: "Added to earlier chats",
  known: "Already imported",
  part: "Subagents of a chat",
  empty: "No conversation",
  other: "Other files",
};

export function summarisePreview({ folders, unchanged }: ImportPreview): string {
  const transcripts = folders.reduce((sum, folder) => sum + folder.transcripts, 0);
  const known =
    unchanged > 0 ? ` ${plural(unchanged, "transcript")} ${unchanged === 1 ? "was" : "were"} imported before.` : "";
  if (transcripts === 0) return `There is nothing new to import.${known}`;
  return `Found ${plural(transcripts, "transcript")} from ${plural(folders.length, "folder")}.${known}`;
}

export function summariseImport({ status, progress, error }: ImportSummary): string {
  const [chats, files] = [plural(progress.chats, "chat"), plural(progress.files, "file")];
  switch (status) {
    case "running":
      return progress.files === 0
        ? "Looking for transcripts…"
        : `Read ${progress.filesDone} of ${files}, ${chats} so far.`;
    case "done":
      return `Imported ${chats} from ${files}.`;
    case "undone":
      return "Undone.";
    case "failed":
      return `The import failed after ${chats}: ${error}`;
    default:
      return `The import was ${status} after ${chats}. Import again to complete it.`;
  }
}

export function summariseUndo({ progress, chats, kept }: Import): string {
  const erased = `Erased ${plural(progress.chats - chats.length, "chat")}.`;
  return kept.length > 0 ? `${erased} Kept ${plural(kept.length, "chat")}:` : erased;
}

export function summariseKeptProjects({ keptProjects }: Import): string {
  return `Kept ${plural(keptProjects.length, "project")}:`;
}
