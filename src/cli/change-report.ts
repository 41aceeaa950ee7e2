import type { FileChange, FileChanges } from "../chat/changes.ts";
import type { Erased } from "../chat/project.ts";
import { plural } from "../wording/amounts.ts";
import { joinRenames } from "../wording/file-changes.ts";
import { table } from "./output.ts";

const doubt = "may be someone else's change";

export function listChanges({ files, omitted }: FileChanges): string {
  if (files.length === 0) return "No file changed.";
  const rows = joinRenames(files).map(({ status, lines, paths, uncertain }) => [
    status,
    lines ? `+${lines.added} -${lines.removed}` : "",
    paths.join(" → ") + (uncertain ? ` (${doubt})` : ""),
  ]);
  return table(["CHANGE", "LINES", "FILE"], rows) + describeOmitted(omitted);
}

export function describeDiff({ files, omitted }: FileChanges): string {
  return files.length === 0 ? "No file changed." : files.map(patchOf).join("\n") + describeOmitted(omitted);
}

export function describeErased({ chats, keptFolders }: Erased): string {
  return [`Erased ${plural(chats, "chat")}.`, ...keptFolders.map((folder) => `Kept the files in ${folder}`)].join("\n");
}

function patchOf({ path, status, lines, patch, uncertain }: FileChange): string {
  const [from, to] = [status === "added" ? "/dev/null" : `a/${path}`, status === "deleted" ? "/dev/null" : `b/${path}`];
  const note = !lines
    ? "Binary, or too large to compare."
    : patch === null
      ? "Too much for one answer: name this file."
      : "No line changed.";
  return `${uncertain ? `# ${path} ${doubt}\n` : ""}--- ${from}\n+++ ${to}\n${patch ? patch.replace(/\n$/, "") : note}`;
}

function describeOmitted(omitted: number): string {
  return omitted > 0 ? `\nand ${plural(omitted, "more file")}` : "";
}
