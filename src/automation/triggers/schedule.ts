import type { Cron } from "croner";
import { messageOf } from "../../base/errors.ts";
import { atField, Problem } from "../../chat/problem.ts";
import type { Schedule } from "../../chat/trigger.ts";
import { WallClock } from "./wall-clock.ts";

const remedy = "Give minute, hour, day, month and weekday, as in `30 9 * * MON-FRI`.";

export function serverTimeZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
}

/**
 * Returns a schedule's next runs. One for every hour follows real time. One that names its hours follows the wall
 * clock, and runs once for each of them when daylight saving skips or repeats it.
 */
export async function nextRuns(schedule: Schedule, count: number, after = new Date()): Promise<string[]> {
  const { cron: line, timeZone = serverTimeZone() } = schedule;
  const clock = atField("timeZone", () => WallClock.in(timeZone));
  const isEveryHour = /^@hourly$/i.test(line) || /^(\*|\*\/1|0-23)$/.test(line.split(" ").at(-4) ?? "");
  const cron = await readCron(line, isEveryHour ? timeZone : "UTC");
  const times: string[] = [];
  for (let last: Date | null = after; times.length < count; ) {
    last = isEveryHour ? cron.nextRun(last) : nextOnWallClock(cron, clock, last);
    if (!last) break;
    times.push(last.toISOString());
  }
  if (times.length > 0) return times;
  throw badCron(line, "never comes true", "Check its day and month.");
}

function badCron(line: string, fault: string, advice: string): Problem {
  const detail = `The cron line ${JSON.stringify(line)} ${fault}.`;
  return new Problem("invalid", detail, advice, [{ path: "cron", message: `${detail} ${advice}` }]);
}

function nextOnWallClock(cron: Cron, clock: WallClock, after: Date): Date | null {
  for (let shown = cron.nextRun(new Date(clock.shownAt(+after))); shown; shown = cron.nextRun(shown)) {
    const instant = clock.firstReaches(+shown);
    if (instant > +after) return new Date(instant);
  }
  return null;
}

async function readCron(line: string, timezone: string): Promise<Cron> {
  const { Cron } = await import("croner");
  const refusal = (cause: string): Problem => badCron(line, `is not valid: ${cause}`, remedy);
  const fields = line.split(" ").length;
  if (!line.startsWith("@") && fields !== 5 && fields !== 6) throw refusal("it needs five fields, or six");
  // The library would take it for a date.
  if (line.includes(":")) throw refusal("it holds a colon");
  try {
    return new Cron(line, { timezone });
  } catch (error) {
    throw refusal(messageOf(error).replace(/^CronPattern: |\.$/g, ""));
  }
}
