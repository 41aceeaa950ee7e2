import { limits } from "../../chat/limits.ts";
import { isTransient } from "../../store/trouble.ts";
import { Alarm } from "../alarm.ts";
import type { BackgroundTasks } from "../background-tasks.ts";

/** Does what a chat's caches need now. Gives the time to look again, or null once they have all expired. */
type Look = (chatId: string) => Promise<number | null>;

/** The chats whose caches still hold, each with the time of its next look. While there are none, no timer runs. */
export class Watchlist {
  private readonly times = new Map<string, number>();
  private readonly underWay = new Map<string, Promise<void>>();
  private readonly alarm: Alarm;
  private alarmAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly tasks: BackgroundTasks,
    private readonly look: Look,
  ) {
    this.alarm = new Alarm(tasks, async () => this.startDue(), limits.refreshClockMs);
  }

  timeOf(chatId: string): number | undefined {
    return this.times.get(chatId);
  }

  /** Schedules a look at the chat for this time, unless one is due sooner. */
  add(chatId: string, time: number): void {
    this.times.set(chatId, Math.min(time, this.times.get(chatId) ?? time));
    if (time < this.alarmAt) this.alarm.checkNow();
  }

  /** Waits for the looks that are due. Gives the time of the next. */
  async finishDue(): Promise<string | null> {
    for (;;) {
      const next = this.startDue();
      if (this.underWay.size === 0) return next;
      await Promise.all(this.underWay.values());
    }
  }

  /** The looks run side by side, so that a slow provider costs no other chat its cache. */
  private startDue(): string | null {
    this.alarmAt = Number.POSITIVE_INFINITY;
    for (const [chatId, time] of this.times) {
      if (this.underWay.has(chatId) || this.tasks.signal.aborted) continue;
      if (time <= Date.now()) this.start(chatId);
      else this.alarmAt = Math.min(this.alarmAt, time);
    }
    return Number.isFinite(this.alarmAt) ? new Date(this.alarmAt).toISOString() : null;
  }

  private start(chatId: string): void {
    this.times.delete(chatId);
    const looking = this.look(chatId)
      .catch((error) => {
        this.tasks.report(error);
        return isTransient(error) ? Date.now() + limits.refreshLookMs : null;
      })
      .then((next) => {
        this.underWay.delete(chatId);
        // A turn may have added the chat again meanwhile.
        const time = next ?? this.times.get(chatId);
        if (time !== undefined) this.add(chatId, Math.min(time, this.times.get(chatId) ?? time));
      });
    this.underWay.set(chatId, looking);
    this.tasks.do(() => looking);
  }
}
