import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import { decodeText, describeBadBytes } from "../../text/decoding.ts";
import { openToRead } from "./no-links.ts";

export const encodingInput = z
  .string()
  .optional()
  .describe("Only for a file that is not UTF-8: its single-byte encoding, such as windows-1252.");

export interface FileStart {
  bytes: Buffer;
  /** This is false when the file is larger than a tool reads. */
  whole: boolean;
}

export async function readStart(path: string): Promise<FileStart> {
  const file = await openToRead(path);
  try {
    const stats = await file.stat();
    if (!stats.isFile()) throw new Error(`${path} is ${stats.isDirectory() ? "a folder" : "not a regular file"}.`);
    const chunks = await file.createReadStream({ end: limits.toolFileBytes - 1, autoClose: false }).toArray();
    return { bytes: Buffer.concat(chunks), whole: stats.size <= limits.toolFileBytes };
  } finally {
    await file.close();
  }
}

export async function readTextFile(path: string, encoding?: string): Promise<{ bytes: Buffer; text: string }> {
  const { bytes, whole } = await readStart(path);
  if (!whole) throw new Error(`${path} is too large for this tool. Use Bash.`);
  const text = textOf(bytes, encoding);
  if (text === undefined) throw new Error(`${path} is a binary file.`);
  return { bytes, text };
}

/** Gives undefined for a binary file. */
export function textOf(bytes: Buffer, encoding?: string): string | undefined {
  const text = decodeText(bytes, encoding);
  return text.includes("\0") ? undefined : text;
}

/** Tells the model of bytes that it cannot be shown, and how to get at them. Gives null if there are none. */
export function adviceOnBadBytes(path: string, bytes: Buffer): string | null {
  const cause = describeBadBytes(bytes, path);
  return cause && `${cause} Such bytes are shown as \ufffd. Call again with its \`encoding\`, such as windows-1252.`;
}

/** Refuses new text that would put U+FFFD in the place of a file's bytes, or a second encoding beside its own. */
export function requireSavable(path: string, bytes: Buffer, added: string, encoding: string | undefined): void {
  const isDoubtful = encoding === undefined ? /\P{ASCII}/u.test(added) : added.includes("\ufffd");
  const advice = isDoubtful && adviceOnBadBytes(path, bytes);
  if (advice) throw new Error(`Nothing was changed, since the new text could damage the file. ${advice}`);
}

export function linesOf(text: string): string[] {
  const lines = text.split("\n");
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}
