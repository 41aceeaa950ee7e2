import { limits } from "../chat/limits.ts";
import type { BackgroundTasks } from "./background-tasks.ts";

/** Does what is due now, and gives the time at which more will be, or null. */
type DueWork = () => Promise<string | null>;

/** One timer serves any number of stored due times. Its work never overlaps itself. */
export class Alarm {
  private timer: NodeJS.Timeout | undefined;
  private isWorking = false;
  private checkAgain = false;

  constructor(
    private readonly tasks: BackgroundTasks,
    private readonly work: DueWork,
    private readonly clockCheckMs: number = limits.clockCheckMs,
  ) {}

  /** Checks the due times now, as after a change to them. */
  checkNow(): void {
    clearTimeout(this.timer);
    if (this.tasks.signal.aborted) return;
    if (this.isWorking) this.checkAgain = true;
    else this.tasks.do(() => this.workAndWait());
  }

  private async workAndWait(): Promise<void> {
    [this.isWorking, this.checkAgain] = [true, false];
    const next = await this.work().catch((error) => {
      this.tasks.report(error);
      return timeIn(limits.storeRetryMs);
    });
    this.isWorking = false;
    if (this.checkAgain) this.waitUntil(0);
    else if (next !== null) this.waitUntil(Date.parse(next));
  }

  /** A timer stands still while the machine sleeps, so a long wait is cut up and compared with the clock. */
  private waitUntil(time: number): void {
    const check = (): void => (Date.now() >= time ? this.checkNow() : this.waitUntil(time));
    this.timer = setTimeout(check, Math.max(0, Math.min(time - Date.now(), this.clockCheckMs))).unref();
  }
}

export function timeIn(ms: number): string {
  return new Date(Date.now() + ms).toISOString();
}

/** Starts a prompt's agent once the prompt is nearly due. Gives the time to look again. */
export async function startAheadOf(dueAt: string, prewarm: () => unknown): Promise<string> {
  const startAt = Date.parse(dueAt) - limits.prewarmLeadMs;
  if (Date.now() < startAt) return new Date(startAt).toISOString();
  await prewarm();
  return dueAt;
}
