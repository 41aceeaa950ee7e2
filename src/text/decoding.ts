import { getBOMEncoding, legacyHookDecode, normalizeEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";
import { createSinglebyteEncoder } from "@exodus/bytes/single-byte.js";
import { Problem } from "../chat/problem.ts";

/** Bytes become text here, and text bytes. A file is UTF-8 unless its BOM or the caller says otherwise. */

/** Returns the text without a BOM and with plain line ends. Bytes that stand for no character become U+FFFD. */
export function decodeText(bytes: Uint8Array, encoding?: string): string {
  return legacyHookDecode(bytes, encoding).replaceAll("\r\n", "\n");
}

/** Decodes a file that is too large to hold, and leaves its line ends as they are. With `fatal`, bad bytes throw. */
export async function* decodeChunks(chunks: AsyncIterable<Uint8Array>, fatal = false): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(encodingOf(chunk), { fatal });
    yield decoder.decode(chunk, { stream: true });
  }
}

export function encodingOf(bytes: Uint8Array, encoding = "utf-8"): string {
  return getBOMEncoding(bytes) ?? normalizeEncoding(encoding) ?? encoding;
}

export function encodeText(text: string, encoding: string): Uint8Array {
  if (encoding === "utf-8") return Buffer.from(text);
  if (encoding === "utf-16le") return Buffer.from(text, "utf16le");
  if (encoding === "utf-16be") return Buffer.from(text, "utf16le").swap16();
  return createSinglebyteEncoder(encoding)(text);
}

export function bomOf(bytes: Uint8Array): Uint8Array {
  const encoding = getBOMEncoding(bytes);
  return encoding ? encodeText("\ufeff", encoding) : new Uint8Array();
}

/**
 * Returns a sentence that names the first line which `decodeText` cannot give as it was meant, or null if there is
 * none.
 */
export function describeBadBytes(bytes: Uint8Array, name: string): string | null {
  const [text, encoding] = [legacyHookDecode(bytes), encodingOf(bytes)];
  if (!text.includes("\ufffd")) return null;
  // A sound file may hold U+FFFD too, and then it encodes back to the same bytes.
  const [again, start] = [encodeText(text, encoding), bomOf(bytes).length];
  const at = again.findIndex((byte, index) => byte !== bytes[start + index]);
  if (at < 0) return null;
  const line = decodeText(bytes.subarray(0, start + at)).split("\n").length;
  return `Line ${line} of ${name} is not ${encoding.toUpperCase()}: it has another encoding, or a character is cut off.`;
}

/** Refuses bad bytes. It suits text that is stored or acted on, where a wrong character would go unnoticed. */
export function decodeOrRefuse(bytes: Uint8Array, name: string): string {
  const cause = describeBadBytes(bytes, name);
  if (cause) throw new Problem("invalid", cause, "Save it as UTF-8.");
  return decodeText(bytes);
}

/**
 * Adds a note about bad bytes. It suits text that only a model reads, which can work with the rest once it knows what
 * is missing.
 */
export function decodeWithNote(bytes: Uint8Array, name: string): string {
  const cause = describeBadBytes(bytes, name);
  return cause ? `${decodeText(bytes)}\n[${cause} Such bytes are shown as \ufffd.]` : decodeText(bytes);
}
