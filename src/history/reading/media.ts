import { imageMeta } from "image-meta";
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

/** Judges a file by its bytes, since an API refuses a file that is not what it is said to be. */
export function describeFile(content: Buffer): Pick<FileBlock, "mediaType" | "withheld"> {
  const start = content.toString("hex", 0, 4);
  const mediaType = signatures.find(([signature]) => start.startsWith(signature))?.[1];
  const side = mediaType?.startsWith("image/") ? longerSideOf(content) : undefined;
  if (!mediaType || side === 0) return { mediaType: "application/octet-stream" };
  const isTooLarge = content.length > limits.toolMediaBytes || (side ?? 0) > limits.toolImagePixels;
  return isTooLarge ? { mediaType, withheld: true } : { mediaType };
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
  const shown = entries.flatMap(({ message, files }) =>
    files?.length ? filesOf(message?.blocks ?? []).map((block, index) => ({ block, content: files[index] })) : [],
  );
  let count = 0;
  let bytes = 0;
  for (const { block, content } of shown.reverse()) {
    if (block.withheld || !content) continue;
    const isOneOfMany = shown.length > limits.filesPerPrompt / 2 && block.mediaType.startsWith("image/");
    const isTooWide = isOneOfMany && longerSideOf(content) > limits.imagePixels;
    if (isTooWide || count >= limits.importedFilesSent || bytes + content.length > limits.importedFileBytesSent) {
      block.withheld = true;
    } else {
      count += 1;
      bytes += content.length;
    }
  }
}
