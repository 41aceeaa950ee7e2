/** How the curator's words join a person's. No line that a person wrote is ever dropped. */

const opening = "<!-- The curator rewrites the part below. Write outside it. -->";
const closing = "<!-- End of the curator's part. -->";

/**
 * Replaces the curator's part of OVERVIEW.md, which it last left as `before`. Lines that someone has added or changed
 * inside it since then move above it.
 */
export function withOverview(file: string, before: string, overview: string): string {
  const part = `${opening}\n${overview}\n${closing}`;
  const start = file.lastIndexOf(opening);
  const end = start < 0 ? -1 : file.indexOf(closing, start);
  if (end < 0) return `${endWithBlankLine(file.trim() ? file : "# Overview\n")}${part}\n`;

  const inside = file.slice(start + opening.length, end).trim();
  const ours = new Set(linesOf(inside === overview ? overview : before).map((line) => line.trim()));
  const theirs = linesOf(inside).filter((line) => !ours.has(line.trim()));
  const rescued = theirs.length > 0 ? `${theirs.join("\n")}\n\n` : "";
  return file.slice(0, start) + rescued + part + file.slice(end + closing.length);
}

/** A model that echoed a marker would make its own words look like a person's. */
export function withoutMarkers(text: string): string {
  const lines = text.split(/\r?\n/).filter((line) => !line.includes(opening) && !line.includes(closing));
  return lines.join("\n").toWellFormed().trim();
}

/** Adds lines under the day's heading, which goes above the other days and releases. Nothing that is there changes. */
export function withChanges(file: string, day: string, changes: string): string {
  const heading = `## ${day}\n\n`;
  const entry = `${heading}${linesOf(changes).join("\n")}\n`;
  // After a crash the same answer is applied again.
  if (!changes || file.includes(entry)) return file;
  const first = file.search(/^## /m);
  if (first < 0) return endWithBlankLine(file.trim() ? file : "# Changelog\n") + entry;
  const isSameDay = file.startsWith(heading, first);
  return file.slice(0, first) + entry + (isSameDay ? file.slice(first + heading.length) : `\n${file.slice(first)}`);
}

function linesOf(text: string): string[] {
  return text.split("\n").filter((line) => line.trim());
}

function endWithBlankLine(text: string): string {
  return text.endsWith("\n\n") ? text : text.endsWith("\n") ? `${text}\n` : `${text}\n\n`;
}
