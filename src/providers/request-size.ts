import { limits } from "../chat/limits.ts";
import { type Block, filesOf, type Message } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import type { Overhead } from "../runtimes/overhead.ts";
import { readFileSizes } from "../store/caches.ts";
import type { Database } from "../store/schema/tables.ts";

export function tokensIn(bytes: number): number {
  return Math.round(bytes / limits.usualBytesPerToken);
}

export function fixedTokensOf({ sharedByAll, sharedInFolder, own }: Overhead): number {
  return tokensIn(sharedByAll + sharedInFolder + own);
}

/** Estimates the size of messages that a model has not counted yet. Each is measured once, for however many models. */
export class MessageSizes {
  private readonly textBytes = new Map<Message, number>();
  private readonly fileBytes = new Map<string, number>();

  constructor(private readonly db: Database) {}

  async tokensOf(messages: readonly Message[], model: Model, { perMessage }: Overhead): Promise<number> {
    const files = messages
      .flatMap(({ blocks }) => filesOf(blocks))
      .filter(({ mediaType, withheld }) => !withheld && !model.unreadableTypes?.includes(mediaType));
    const unknown = files.map(({ hash }) => hash).filter((hash) => !this.fileBytes.has(hash));
    for (const { hash, bytes } of await readFileSizes(this.db, unknown)) this.fileBytes.set(hash, Number(bytes));
    let bytes = 0;
    for (const message of messages) bytes += this.bytesOf(message) + perMessage;
    for (const { hash, mediaType } of files) {
      const size = this.fileBytes.get(hash) ?? 0;
      // An image is billed by its pixels, and a large one is scaled down first.
      const most = mediaType.startsWith("text/") ? size : limits.largestImageTokens * limits.usualBytesPerToken;
      bytes += Math.min(most, (size * 4) / 3);
    }
    return tokensIn(bytes);
  }

  private bytesOf(message: Message): number {
    const bytes = this.textBytes.get(message) ?? message.blocks.reduce((sum, block) => sum + bytesOfBlock(block), 0);
    this.textBytes.set(message, bytes);
    return bytes;
  }
}

function bytesOfBlock(block: Block): number {
  return Buffer.byteLength(JSON.stringify(block));
}
