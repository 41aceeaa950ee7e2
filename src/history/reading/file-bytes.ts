import { open } from "node:fs/promises";
import { limits } from "../../chat/limits.ts";

/** A compressed file ends early or is corrupt. All that came before this is sound. */
export class BrokenCompression extends Error {}

export function isCompressed(start: Uint8Array): boolean {
  return Buffer.from(start.subarray(0, 4)).toString("hex") === "28b52ffd";
}

export async function* readChunks(path: string, firstBytes: number, from = 0): AsyncGenerator<Uint8Array> {
  const file = await open(path, "r");
  try {
    for (let [at, size] = [from, firstBytes]; ; size = limits.readBytes) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, at);
      if (bytesRead === 0) break;
      at += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

/** Passes a file's bytes on, and undoes zstd if they start with its mark. */
export async function* decompressed(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const blocks: Uint8Array[] = [];
  let zstd: { push(chunk: Uint8Array, isLast?: boolean): void } | null | undefined;
  function* push(chunk: Uint8Array, isLast: boolean): Generator<Uint8Array> {
    try {
      zstd?.push(chunk, isLast);
    } catch (cause) {
      yield* blocks.splice(0);
      throw new BrokenCompression("The compressed file is cut off or corrupt.", { cause });
    }
    yield* blocks.splice(0);
  }
  for await (const chunk of chunks) {
    if (zstd === undefined)
      zstd = isCompressed(chunk) ? new (await import("fzstd")).Decompress((block) => blocks.push(block)) : null;
    if (!zstd) yield chunk;
    for (let at = 0; zstd && at < chunk.length; at += limits.compressedBytes)
      yield* push(chunk.subarray(at, at + limits.compressedBytes), false);
  }
  yield* push(new Uint8Array(), true);
}
