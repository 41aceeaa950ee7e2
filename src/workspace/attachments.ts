import { isUtf8 } from "node:buffer";
import { limits } from "../chat/limits.ts";
import type { FileBlock } from "../chat/message.ts";
import { Problem } from "../chat/problem.ts";
import type { NewTurn } from "../chat/turn.ts";
import { readFile, saveFile } from "../store/files.ts";
import type { Database } from "../store/schema/tables.ts";
import type { Store } from "../store/store.ts";
import { decodeOrRefuse, decodeText } from "../text/decoding.ts";
import { formatBytes } from "../wording/amounts.ts";

const signatures: Record<string, RegExp> = {
  "image/png": /^\x89PNG\r\n/,
  "image/jpeg": /^\xff\xd8\xff/,
  "image/gif": /^GIF8[79]a.{4}[\x80-\xff]/s,
  "image/webp": /^RIFF.{4}WEBPVP8/s,
  "application/pdf": /^%PDF-\d/,
};

export const binaryTypes: string[] = Object.keys(signatures);

/** Judges by content, since a name or a header can say anything. Returns null for what no model reads. */
export function mediaTypeOf(content: Uint8Array): string | null {
  const start = Buffer.from(content.subarray(0, 16)).toString("latin1");
  const [signed] = Object.entries(signatures).find(([, signature]) => signature.test(start)) ?? [];
  return signed ?? (isUtf8(content) && !content.includes(0) ? "text/plain" : null);
}

/** Stores a file for a later prompt, in a form that every model takes. */
export async function storeAttachment(store: Store, upload: Uint8Array, name?: string): Promise<FileBlock> {
  if (upload.length === 0) throw new Problem("invalid", "The file is empty.", "Attach another.");
  if (upload.length > limits.attachmentBytes) throw tooLarge("A file", limits.attachmentBytes);
  const type = mediaTypeOf(upload);
  const content =
    type === "application/pdf" ? upload : type?.startsWith("image/") ? await fitImage(upload) : asText(upload, name);
  const hash = await store.write(({ db }) => saveFile(db, content), { area: "files" });
  return { type: "file", hash, mediaType: requireType(content), name };
}

export function describeAttachments(db: Database, files: NonNullable<NewTurn["files"]>): Promise<FileBlock[]> {
  return Promise.all(
    files.map(async ({ hash, name }) => ({
      type: "file",
      hash,
      mediaType: requireType(await readFile(db, hash)),
      name,
    })),
  );
}

function requireType(content: Uint8Array): string {
  const type = mediaTypeOf(content);
  if (!type) throw unreadable();
  return type;
}

function asText(upload: Uint8Array, name = "the file"): Uint8Array {
  if (decodeText(upload).includes("\0")) throw unreadable();
  const content = Buffer.from(decodeOrRefuse(upload, name));
  if (content.length > limits.attachedTextBytes) throw tooLarge("A text file", limits.attachedTextBytes);
  return content;
}

/** An image that an API refused would be refused again in every later turn, so each is decoded here first. */
async function fitImage(upload: Uint8Array): Promise<Uint8Array> {
  const { default: sharp } = await import("sharp");
  try {
    const { width, height, orientation = 1, format } = await sharp(upload).metadata();
    const side = limits.imagePixels;
    const fitted = sharp(upload).autoOrient().resize(side, side, { fit: "inside", withoutEnlargement: true });
    const scaled = await fitted.clone().toBuffer();
    const fits = Math.max(width, height) <= side && orientation === 1 && upload.length <= limits.toolMediaBytes;
    if (fits) return upload;
    if (format !== "gif" && scaled.length <= limits.toolMediaBytes) return scaled;
    return await fitted.flatten({ background: "white" }).jpeg().toBuffer();
  } catch {
    throw new Problem(
      "invalid",
      "The image is damaged, or has too many pixels to open.",
      "Save it again, and attach that.",
    );
  }
}

function unreadable(): Problem {
  return new Problem("invalid", "The file is not an image, a PDF or text.", "Images may be PNG, JPEG, GIF or WebP.");
}

function tooLarge(what: string, bytes: number): Problem {
  const remedy = "Put it in the project's folder, where the agent can read it in parts.";
  return new Problem("too_large", `${what} may be at most ${formatBytes(bytes)}.`, remedy);
}
