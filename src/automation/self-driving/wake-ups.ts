import { randomUUID } from "node:crypto";
import { limits } from "../../chat/limits.ts";
import { notFound, Problem } from "../../chat/problem.ts";
import type { WakeUp } from "../../chat/self-driving.ts";
import { deleteWakeUps, insertWakeUp, readNextWakeUp, readWakeUps } from "../../store/automation/wake-ups.ts";
import { announceChat, readChatRow } from "../../store/chats.ts";
import { now } from "../../store/schema/tables.ts";
import { Alarm, startAheadOf, timeIn } from "../alarm.ts";
import type { BackgroundTasks } from "../background-tasks.ts";
import type { AutomationDeps } from "../deps.ts";
import { wakeUpPrompt } from "./prompts.ts";
import { goOnWithRootRun } from "./reports.ts";
import type { SelfDrivingSettings } from "./settings.ts";

/** Wake-ups are rows and not an agent's timers, so they outlive its process and the server's. */
export class WakeUps {
  private alarm: Alarm | null = null;

  constructor(
    private readonly deps: AutomationDeps,
    private readonly settings: SelfDrivingSettings,
  ) {}

  /** No wake-up is sent until this is called, which a command that works in process never does. */
  start(tasks: BackgroundTasks): void {
    this.alarm ??= new Alarm(tasks, () => this.sendDue());
    this.alarm.checkNow();
  }

  async schedule(chatId: string, rootRunId: string, seconds: number, text: string): Promise<WakeUp> {
    const wakeUp = { id: randomUUID(), chatId, dueAt: timeIn(seconds * 1000), text };
    await this.deps.store.write(
      async (transaction) => {
        if ((await readWakeUps(transaction.db, chatId)).length >= limits.wakeUpsPerChat) {
          const detail = `This chat already has ${limits.wakeUpsPerChat} wake-ups, which is the limit.`;
          throw new Problem("too_many", detail, "Cancel one first.");
        }
        await insertWakeUp(transaction.db, { ...wakeUp, errandId: rootRunId });
        await announceChat(transaction, chatId);
      },
      { chatId, durable: true },
    );
    this.alarm?.checkNow();
    return wakeUp;
  }

  async cancel(chatId: string, id: string): Promise<void> {
    if ((await this.remove({ chatId, id })) === 0) throw notFound("wake-up", id);
  }

  /** Gives how many there were. */
  remove(which: { chatId: string; id?: string }): Promise<number> {
    return this.deps.store.write(
      async (transaction) => {
        const count = await deleteWakeUps(transaction.db, which);
        if (count > 0) await announceChat(transaction, which.chatId);
        return count;
      },
      { chatId: which.chatId },
    );
  }

  private async sendDue(): Promise<string | null> {
    const { deps } = this;
    const next = await readNextWakeUp(deps.store.db);
    if (!next) return null;
    if (next.dueAt > now()) return startAheadOf(next.dueAt, () => deps.control.prewarm(next.chatId, {}));
    const { id, chatId, errandId: rootRunId, text } = next;
    if (this.settings.of((await readChatRow(deps.store.db, chatId)).projectId).enabled) {
      const startedBy = { kind: "wake_up", id: chatId, label: "Wake-up" } as const;
      await goOnWithRootRun(deps, chatId, rootRunId, { text: wakeUpPrompt(text), key: `wake-up ${id}`, startedBy });
    }
    await this.remove({ chatId, id });
    return now();
  }
}
