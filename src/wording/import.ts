import type { Counts, Import, ImportPreview, ImportSummary, SkippedKind } from "../chat/import.ts";
import { plural } from "./amounts.ts";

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

export function summariseFound({ programs }: ImportPreview): string {
  const chats = programs.reduce((sum, program) => sum + program.chats, 0);
  return `Found ${plural(chats, "chat")} from ${programs.length === 1 ? programs[0]?.name : plural(programs.length, "program")}`;
}

export function summariseImport(summary: ImportSummary): string {
  const { status, progress, error } = summary;
  const [chats, files] = [plural(progress.chats, "chat"), plural(progress.files, "file")];
  switch (status) {
    case "running":
      return progress.files === 0
        ? "Looking for transcripts…"
        : `Read ${progress.filesDone} of ${files}, ${chats} so far.`;
    case "done":
      return [`Imported ${chats} from ${files}.`, ...accountForFiles(summary)].join(" ");
    case "following":
      return `Following your terminals, with ${chats} so far.`;
    case "undone":
      return "Undone.";
    case "failed":
      return `The import failed after ${chats}: ${error}`;
    default:
      return `The import was ${status} after ${chats}. Import again to complete it.`;
  }
}

/** Leads from the transcripts that a preview counts to the chats that were made, and on to all the files. */
function accountForFiles({ progress, skippedCounts }: ImportSummary): string[] {
  const { appended = 0, known = 0, part = 0, empty = 0, other = 0, failed = 0 } = skippedCounts;
  const ofTranscripts = listCounts([
    [progress.chats, "became a chat", "became chats"],
    [appended, "added to an earlier chat", "added to earlier chats"],
    [known, "only repeats a chat that is here", "only repeat chats that are here"],
  ]);
  const ofRest = listCounts([
    [part, "is a chat’s subagent", "are subagents of chats"],
    [empty, "holds no conversation", "hold no conversation"],
    [other, "is of another kind", "are of other kinds"],
    [failed, "could not be imported", "could not be imported"],
  ]);
  const transcripts = plural(progress.chats + appended + known, "transcript");
  return [
    ...(appended + known > 0 ? [`Of ${transcripts}, ${ofTranscripts}.`] : []),
    ...(ofRest ? [`Of the other files, ${ofRest}.`] : []),
  ];
}

export const missingHeading = "Not shown in their chats";

/** Lists the counts that are not zero, as in "2 tool results and 1 reply". */
export function describeCounts({ prompts, replies, calls, results, tokens }: Counts): string {
  return listCounts([
    [prompts, "prompt", "prompts"],
    [replies, "reply", "replies"],
    [calls, "tool call", "tool calls"],
    [results, "tool result", "tool results"],
    [tokens, "token", "tokens"],
  ]);
}

/** It is empty where no file was read. */
export function summariseCheck({ counted, missing }: Import): string {
  const all = describeCounts(counted);
  const verdict =
    missing.length > 0 ? `Some of that is missing from ${plural(missing.length, "chat")}.` : "Nothing is missing.";
  return all && `Checked ${all}. ${verdict}`;
}

function listCounts(counts: [count: number, one: string, many: string][]): string {
  const phrases = counts.filter(([count]) => count > 0).map((phrase) => plural(...phrase));
  return new Intl.ListFormat("en-GB").format(phrases);
}

export function summariseUndo({ progress, chats, kept }: Import): string {
  const erased = `Erased ${plural(progress.chats - chats.length, "chat")}.`;
  return kept.length > 0 ? `${erased} Kept ${plural(kept.length, "chat")}:` : erased;
}

export function summariseKeptProjects({ keptProjects }: Import): string {
  return `Kept ${plural(keptProjects.length, "project")}:`;
}
