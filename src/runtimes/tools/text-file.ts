import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { limits } from "../../chat/limits.ts";
import { codeOf } from "../../chat/problem.ts";

/** A file's text, with what it takes to save it again as its owner had it. */
export interface TextFile {
  text: string;
  encoding: "utf8" | "utf8-bom" | "utf16le" | "utf16be" | "latin1";
}

interface FileStart {
  bytes: Buffer;
  /** False when the file is larger than a tool reads. */
  whole: boolean;
}

export async function readStart(path: string): Promise<FileStart> {
  const stats = await stat(path).catch((error: unknown) => {
    throw codeOf(error) === "ENOENT" ? new Error(`${path} does not exist.`) : error;
  });
  // Opening a pipe or a device could wait for ever.
  if (!stats.isFile()) throw new Error(`${path} is ${stats.isDirectory() ? "a folder" : "not a regular file"}.`);
  const bytes = Buffer.concat(await createReadStream(path, { end: limits.toolFileBytes - 1 }).toArray());
  return { bytes, whole: stats.size <= limits.toolFileBytes };
}

export async function readTextFile(path: string): Promise<TextFile> {
  const { bytes, whole } = await readStart(path);
  if (!whole) throw new Error(`${path} is too large for this tool. Use Bash.`);
  const file = decodeText(bytes);
  if (!file) throw new Error(`${path} is a binary file.`);
  return file;
}

/** Undefined for a binary file. What is not UTF-8 is read as Latin-1, which keeps every byte through an edit. */
export function decodeText(bytes: Buffer, whole = true): TextFile | undefined {
  const mark = bytes.toString("hex", 0, 3);
  if (/^(fffe|feff)/.test(mark) && bytes.length % 2 === 0) {
    const encoding = mark.startsWith("fffe") ? "utf16le" : "utf16be";
    const units = Buffer.from(bytes.subarray(2));
    const text = (encoding === "utf16le" ? units : units.swap16()).toString("utf16le");
    return text.includes("\0") ? undefined : { text, encoding };
  }
  if (bytes.includes(0)) return undefined;
  // The start of a file may end in the middle of a character.
  const checked = whole ? bytes : bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
  if (!isUtf8(checked)) return { text: bytes.toString("latin1"), encoding: "latin1" };
  if (mark === "efbbbf") return { text: bytes.toString("utf8", 3), encoding: "utf8-bom" };
  return { text: bytes.toString("utf8"), encoding: "utf8" };
}

export function encodeText({ text, encoding }: TextFile): Buffer {
  if (encoding === "utf8") return Buffer.from(text);
  if (encoding === "latin1") {
    if (/[\u0100-\uffff]/.test(text))
      throw new Error("The file is not UTF-8, and cannot hold the new text's characters.");
    return Buffer.from(text, "latin1");
  }
  const marked = `\ufeff${text.replace(/^\ufeff/, "")}`;
  if (encoding === "utf8-bom") return Buffer.from(marked);
  const units = Buffer.from(marked, "utf16le");
  return encoding === "utf16le" ? units : units.swap16();
}

export function linesOf(text: string): string[] {
  const lines = text.split(/\r?\n/);
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

/** Gives new text the line ending that most of a file has. */
export function withEndingsOf(file: string, text: string): string {
  const count = (ending: string): number => file.split(ending).length - 1;
  return count("\r\n") * 2 > count("\n") ? text.replace(/\r?\n/g, "\r\n") : text;
}
