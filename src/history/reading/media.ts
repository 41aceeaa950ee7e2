import { imageMeta } from "image-meta";
import { sha256 } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import { type FileBlock, filesOf } from "../../chat/message.ts";
import type { SourceEntry } from "./transcript.ts";

const signatures: [start: string, mediaType: string][] = [
  ["89504e47", "image/png"],
  ["ffd8ff", "image/jpeg"],
  ["47494638", "image/gif"],
  ["52494646", "image/webp"],
  ["25504446", "application/pdf"],
];

/** These are kept for the choice of the files to send, since the bytes may have left memory by then. */
const sizes = new WeakMap<FileBlock, { bytes: number; side: number }>();

/** Judges a file by its bytes, since an API refuses a file that is not what it is said to be. */
export function blockOfFile(content: Buffer): FileBlock {
  const start = content.toString("hex", 0, 4);
  const mediaType = signatures.find(([signature]) => start.startsWith(signature))?.[1];
  const side = mediaType?.startsWith("image/") ? longerSideOf(content) : undefined;
  const block: FileBlock = { type: "file", hash: sha256(content), mediaType: "application/octet-stream" };
  sizes.set(block, { bytes: content.length, side: side ?? 0 });
  if (!mediaType || side === 0) return block;
  const isTooLarge = content.length > limits.toolMediaBytes || (side ?? 0) > limits.toolImagePixels;
  return Object.assign(block, isTooLarge ? { mediaType, withheld: true } : { mediaType });
}

/** Returns zero for what is not an image after all. */
function longerSideOf(content: Uint8Array): number {
  try {
    const { width = 0, height = 0 } = imageMeta(content);
    return Math.max(width, height);
  } catch {
    return 0;
  }
}

/** A request may hold only so many files, and only a few large ones. The newest are sent, and the rest withheld. */
export function withholdSurplusFiles(entries: readonly SourceEntry[]): void {
  const shown = entries.flatMap(({ message }) => filesOf(message?.blocks ?? []));
  let count = 0;
  let bytes = 0;
  for (const block of shown.reverse()) {
    const size = sizes.get(block);
    if (block.withheld || !size) continue;
    const isOneOfMany = shown.length > limits.filesPerPrompt / 2 && block.mediaType.startsWith("image/");
    const isTooWide = isOneOfMany && size.side > limits.imagePixels;
    if (isTooWide || count >= limits.importedFilesSent || bytes + size.bytes > limits.importedFileBytesSent) {
      block.withheld = true;
    } else {
      count += 1;
      bytes += size.bytes;
    }
  }
}
