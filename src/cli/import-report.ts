import { oneLine } from "../base/text.ts";
import type { Import, ImportPreview } from "../chat/import.ts";
import { formatBytes } from "../wording/amounts.ts";
import {
  describeCounts,
  missingHeading,
  skippedKinds,
  summariseCheck,
  summariseImport,
  summariseKeptProjects,
  summarisePreview,
  summariseUndo,
} from "../wording/import.ts";
import { hint } from "./hints.ts";
import { shortId, table } from "./output.ts";

const summaryLines = 10;

export function describePreview(preview: ImportPreview): string {
  const rows = preview.folders.map(({ path, exists, transcripts, bytes }) => [
    transcripts,
    formatBytes(bytes),
    path === null ? "(not recorded)" : exists ? path : `${path} (missing)`,
  ]);
  const folders = rows.length > 0 ? [table(["TRANSCRIPTS", "SIZE", "FOLDER"], rows)] : [];
  return [`Looked in ${preview.paths.join(" and ")}.`, ...folders, summarisePreview(preview)].join("\n\n");
}

export function describeImport(report: Import, detail: "summary" | "every file"): string {
  const { chats, skipped, damage, missingFolders } = report;
  if (report.status === "undone") return describeUndo(report);
  const id = shortId(report.id);
  const isFull = detail === "every file";
  const section = (heading: string, lines: string[], most = summaryLines): string[] => {
    if (lines.length === 0) return [];
    const shown = (isFull ? lines : lines.slice(0, most)).map((line) => `  ${oneLine(line)}`);
    return [
      `${heading}: ${lines.length}`,
      ...shown,
      ...(shown.length > 0 && shown.length < lines.length ? ["  …"] : []),
    ];
  };
  return [
    summariseImport(report),
    ...[summariseCheck(report)].filter(Boolean),
    ...section(
      missingHeading,
      report.missing.map((missing) => `${missing.file}: ${describeCounts(missing)}`),
    ),
    ...section(
      "New chats",
      chats.map((chat) => `${shortId(chat.id)} ${chat.title}${isFull ? ` (${chat.file})` : ""}`),
    ),
    ...Object.entries(skippedKinds).flatMap(([kind, heading]) => {
      const files = skipped.filter((each) => each.kind === kind).map(({ file, reason }) => `${file}: ${reason}`);
      return section(heading, files, kind === "failed" ? summaryLines : 0);
    }),
    ...section(
      "Damaged lines",
      damage.map(({ file, line, detail }) => `${file}:${line}: ${detail}`),
    ),
    ...section(
      "Missing folders",
      missingFolders.map(({ projectId, path }) => `${shortId(projectId)} ${path}`),
    ),
    ...(missingFolders.length > 0
      ? [
          hint(
            "Their chats go on in a stand-in folder until they get a new --path: see `throughline projects set --help`.",
          ),
        ]
      : []),
    ...(isFull
      ? []
      : [
          hint(
            `\`throughline imports show ${id}\` lists every file, and \`throughline imports undo ${id}\` takes it back.`,
          ),
        ]),
  ].join("\n");
}

export function describeUndo(report: Import): string {
  const kept = report.kept.map(({ id, title, reason }) => `  ${shortId(id)} ${title}: ${reason}`);
  const projects = report.keptProjects.map(({ id, name, reason }) => `  ${shortId(id)} ${name}: ${reason}`);
  const heading = projects.length > 0 ? [summariseKeptProjects(report)] : [];
  return [summariseUndo(report), ...kept, ...heading, ...projects].join("\n");
}
