import { lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { decodeText, describeBadBytes } from "../../text/decoding.ts";
import { type Piece, splice } from "../../text/splicing.ts";
import { formatBytes } from "../../wording/amounts.ts";

export interface NotesFile {
  /** The text has plain line ends, and is empty if there is no such file. */
  text: string;
  /**
   * Returns new text as the file can hold it. In a file whose encoding is unknown, that is ASCII with character
   * references.
   */
  fit(text: string): string;
  /** Replaces it whole or not at all. It keeps its mode, and the bytes of all that stays. */
  save(pieces: Piece[]): void;
}

/** It is synchronous, so that nothing of ours comes between reading a person's words and writing them back. */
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
  const text = decodeText(bytes);
  if (text.includes("\0"))
    throw new Problem("invalid", `${path} is binary, or UTF-16 with no BOM.`, "Save it as UTF-8.");
  return {
    text,
    fit: (added) =>
      describeBadBytes(bytes, path) ? added.replace(/\P{ASCII}/gu, (sign) => `&#${sign.codePointAt(0)};`) : added,
    save(pieces) {
      const content = splice(bytes, pieces);
      if (!content.equals(bytes)) attempt(path, () => replace(path, content, stats?.mode));
    },
  };
}

function replace(path: string, content: Uint8Array, mode: number | undefined): void {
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
