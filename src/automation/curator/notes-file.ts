import { lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { formatBytes } from "../../chat/amounts.ts";
import { limits } from "../../chat/limits.ts";
import { codeOf, Problem } from "../../chat/problem.ts";
import { decodeText } from "../../chat/text.ts";

export interface NotesFile {
  /** With plain line ends, and empty if there is no such file. */
  text: string;
  /** Replaces it whole or not at all, with the line ends, byte order mark and mode that it had. */
  save(text: string): void;
}

/** Synchronous, so that nothing of ours comes between reading a person's words and writing them back. */
export function openNotes(folder: string, name: "OVERVIEW.md" | "CHANGELOG.md"): NotesFile {
  const path = join(folder, name);
  const stats = attempt(path, () => lstatSync(path, { throwIfNoEntry: false }));
  // A link could lead anywhere, and the curator may write only these two files.
  if (stats && !stats.isFile()) throw new Problem("conflict", `${path} is not a plain file.`, "Put one in its place.");
  if (stats && stats.size > limits.notesBytes) {
    const detail = `${path} is over the limit of ${formatBytes(limits.notesBytes)}.`;
    throw new Problem("too_large", detail, "Move its older part to another file.");
  }
  const bytes = stats ? attempt(path, () => readFileSync(path)) : Buffer.alloc(0);
  const mark = bytes[0] === 0xef || bytes[0] === 0xff || bytes[0] === 0xfe ? "\ufeff" : "";
  const lineEnd = /\r\0?\n/.test(bytes.toString("latin1")) ? "\r\n" : "\n";
  const text = decodeText(bytes);
  return {
    text,
    save(changed) {
      if (changed !== text) attempt(path, () => replace(path, mark + changed.replaceAll("\n", lineEnd), stats?.mode));
    },
  };
}

function replace(path: string, content: string, mode: number | undefined): void {
  const draft = join(dirname(path), `.${basename(path)}.new`);
  try {
    rmSync(draft, { force: true });
    writeFileSync(draft, content, { mode, flag: "wx" });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

function attempt<T>(path: string, step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new Problem("unavailable", `${path} cannot be used (${codeOf(error)}).`, "Check its folder and permissions.");
  }
}
