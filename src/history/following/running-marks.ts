import { limits } from "../../chat/limits.ts";
import { announceChat, chatExists, readChat } from "../../store/chats.ts";
import { readRunningChats, saveFollowedChat } from "../../store/history/followed.ts";
import { now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { HistoryDeps } from "../deps.ts";

/** Marks a chat as running in a terminal, until its files have not changed for a while. */
export class RunningMarks {
  private timer: NodeJS.Timeout | undefined;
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

  /** Takes the mark from each chat that has gone quiet, or with `all` from every chat, and waits for the next. */
  async clear({ all = false } = {}): Promise<void> {
    const { store, log } = this.deps;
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
    clearTimeout(this.timer);
    if (!next || this.isClosed) return;
    const later = (): void => void this.clear().catch((err) => log.error({ err }, "could not mark a chat as quiet"));
    this.timer = setTimeout(later, Date.parse(next.quietAt) - Date.now()).unref();
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
  }
}
