import { limits } from "../../chat/limits.ts";
import { announceChat, chatExists, readChat } from "../../store/chats.ts";
import { readRunningChats, saveFollowedChat } from "../../store/history/followed.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import { isTransient } from "../../store/trouble.ts";
import type { HistoryDeps } from "../deps.ts";

/** Marks a chat as running in a terminal, until its files have not changed for a while. */
export class RunningMarks {
  private timer: NodeJS.Timeout | undefined;
  private clearing: Promise<void> = Promise.resolve();
  private isClosed = false;

  constructor(
    private readonly deps: HistoryDeps,
    private readonly onQuiet: (chatId: string) => void,
  ) {}

  /** Returns whether the chat is running. */
  async note(chatId: string, program: string, changedMs: number): Promise<boolean> {
    const quietMs = Math.min(changedMs, Date.now()) + limits.followedQuietMs;
    if (quietMs <= Date.now()) return false;
    const mark = async (transaction: Transaction): Promise<void> => {
      if (!(await chatExists(transaction.db, chatId))) return;
      const { followed } = await readChat(transaction.db, chatId);
      await saveFollowedChat(transaction.db, chatId, program, { quietAt: new Date(quietMs).toISOString() });
      if (!followed?.running) await announceChat(transaction, chatId);
    };
    await this.deps.store.write(mark, { chatId });
    await this.clear();
    return true;
  }

  /**
   * Takes the mark from each chat that has gone quiet, or with `all` from every chat, and waits for the next. Calls run
   * one at a time, or a slow one would drop the timer that a later one has set.
   */
  clear({ all = false } = {}): Promise<void> {
    const cleared = this.clearing.then(async () => {
      try {
        this.clearAt(await this.unmark(all));
      } catch (error) {
        if (this.isClosed || !isTransient(error)) throw error;
        this.clearAt(Date.now() + limits.followedRetryMs);
      }
    });
    this.clearing = cleared.catch(() => {});
    return cleared;
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
  }

  /** Returns the time at which the next chat goes quiet. */
  private async unmark(all: boolean): Promise<number | undefined> {
    const { store } = this.deps;
    const running = await readRunningChats(store.db);
    const next = running.find(({ quietAt }) => !all && quietAt > now());
    for (const { chatId, program, quietAt } of running.slice(0, next && running.indexOf(next))) {
      const unmark = async (transaction: Transaction): Promise<void> => {
        const still = await readRunningChats(transaction.db);
        if (!still.some((each) => each.chatId === chatId && each.quietAt === quietAt)) return;
        await saveFollowedChat(transaction.db, chatId, program, { quietAt: null });
        await announceChat(transaction, chatId);
      };
      await store.write(unmark, { chatId });
      this.onQuiet(chatId);
    }
    return next && Date.parse(next.quietAt);
  }

  private clearAt(time: number | undefined): void {
    clearTimeout(this.timer);
    if (time === undefined || this.isClosed) return;
    const { log } = this.deps;
    const later = (): void => void this.clear().catch((err) => log.error({ err }, "could not mark a chat as quiet"));
    this.timer = setTimeout(later, time - Date.now()).unref();
  }
}
