import { bomOf, decodeText, encodeText, encodingOf } from "./decoding.ts";

/** A stretch of the text that `decodeText` gives for a file. */
export interface Span {
  from: number;
  to: number;
}

/** New text, or a stretch of the file that stays. Stretches come in the file's order. */
export type Piece = string | Span;

/**
 * Builds a file's next content. What stays is copied as bytes, so that mixed line ends and bytes that are no text
 * survive. New text takes the file's encoding, and the line end that most of the file has.
 */
export function splice(file: Uint8Array, pieces: Piece[], assumedEncoding?: string): Buffer {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.length);
  const [text, encoding, bom] = [decodeText(bytes, assumedEncoding), encodingOf(bytes, assumedEncoding), bomOf(bytes)];
  const crlf = encodeText("\r\n", encoding);
  let [index, offset, crlfCount, lineCount] = [0, bom.length, 0, 0];

  function offsetOf(wanted: number): number {
    for (; index < wanted; index++) {
      const isLineEnd = text[index] === "\n";
      const isCrlf = isLineEnd && crlf.every((byte, at) => bytes[offset + at] === byte);
      lineCount += Number(isLineEnd);
      crlfCount += Number(isCrlf);
      if (isCrlf) offset += crlf.length;
      else offset += encoding === "utf-8" ? utf8Length(text.charCodeAt(index), bytes, offset) : crlf.length / 2;
    }
    return wanted === text.length ? bytes.length : offset;
  }

  const parts = pieces.map((piece) =>
    typeof piece === "string" ? piece : bytes.subarray(offsetOf(piece.from), offsetOf(piece.to)),
  );
  offsetOf(text.length);
  const encode = (added: string): Uint8Array =>
    encodeText(crlfCount * 2 > lineCount ? added.replace(/\r?\n/g, "\r\n") : added, encoding);
  return Buffer.concat([bom, ...parts.map((part) => (typeof part === "string" ? encode(part) : part))]);
}

/** How many bytes gave one UTF-16 unit. Each half of a surrogate pair counts for two of its four. */
function utf8Length(unit: number, bytes: Buffer, offset: number): number {
  if (unit === 0xfffd) return [3, 2].find((count) => bytes.toString("utf8", offset, offset + count).length === 1) ?? 1;
  return unit < 0x80 ? 1 : unit < 0x800 || (unit >= 0xd800 && unit <= 0xdfff) ? 2 : 3;
}
