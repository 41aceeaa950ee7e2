import { limits } from "../../chat/limits.ts";
import { type HistoryRows, insertHistory, joinRows } from "../../store/history/rows.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { FoundFile } from "./find-files.ts";
import type { Job } from "./job.ts";

/** A whole chat that has been read and is yet to be stored. */
export interface ReadChat {
  found: FoundFile;
  identity: string;
  history: HistoryRows;
  chars: number;
  /** Adds the chat itself, once its history is stored. */
  finish(transaction: Transaction): Promise<void>;
}

/** Their histories share statements, since a statement costs as much as many rows. */
export function writeChats(job: Job, chats: readonly ReadChat[]): Promise<void> {
  return job.write(async (transaction) => {
    await insertHistory(transaction.db, joinRows(chats.map(({ history }) => history)));
    for (const { finish } of chats) await finish(transaction);
  });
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
    const all = [...this.chats, chat];
    const rows = all.reduce((sum, { history }) => sum + history.entries.length, 0);
    const chars = all.reduce((sum, each) => sum + each.chars, 0);
    if (rows > limits.indexedTogether || chars > limits.sliceChars) await this.flush();
    this.chats.push(chat);
  }

  async flush(): Promise<void> {
    const chats = this.chats.splice(0);
    if (chats.length === 0) return;
    try {
      await writeChats(this.job, chats);
    } catch {
      for (const chat of chats) await this.alone(chat.found, () => writeChats(this.job, [chat]));
    }
  }
}
