import { limits } from "../../chat/limits.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { FoundFile } from "./find-files.ts";
import type { Job } from "./job.ts";

/** A whole chat that has been read and is yet to be stored. */
export interface ReadChat {
  found: FoundFile;
  identity: string;
  rows: number;
  chars: number;
  write(transaction: Transaction): Promise<void>;
}

/** Stores small chats several to a transaction, since each commit writes a page of every index. */
export class Batch {
  private chats: ReadChat[] = [];

  /** `alone` is given the write of one chat, and deals with its failure. */
  constructor(
    private readonly job: Job,
    private readonly alone: (found: FoundFile, write: () => Promise<void>) => Promise<void>,
  ) {}

  holds(identity: string): boolean {
    return this.chats.some((chat) => chat.identity === identity);
  }

  async add(chat: ReadChat): Promise<void> {
    const sum = (size: "rows" | "chars"): number => this.chats.reduce((total, each) => total + each[size], chat[size]);
    if (sum("rows") > limits.indexedTogether || sum("chars") > limits.sliceChars) await this.flush();
    this.chats.push(chat);
  }

  async flush(): Promise<void> {
    const chats = this.chats.splice(0);
    if (chats.length === 0) return;
    try {
      await this.job.write(async (transaction) => {
        for (const { write } of chats) await write(transaction);
      });
    } catch {
      for (const { found, write } of chats) await this.alone(found, () => this.job.write(write));
    }
  }
}
