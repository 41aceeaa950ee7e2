import { Problem } from "../../chat/problem.ts";

const DAY = 86_400_000;
const clocks = new Map<string, WallClock>();

/** The clock of one time zone. What it shows is given in milliseconds, as though the zone were UTC. */
export class WallClock {
  private constructor(private readonly format: Intl.DateTimeFormat) {}

  static in(timeZone: string): WallClock {
    try {
      const name = timeZone.toLowerCase();
      const options = { timeZone, timeZoneName: "longOffset" } as const;
      const clock = clocks.get(name) ?? new WallClock(new Intl.DateTimeFormat("en", options));
      clocks.set(name, clock);
      return clock;
    } catch {
      const remedy = "Give one such as Europe/Berlin, America/New_York or UTC.";
      throw new Problem("invalid", `There is no time zone ${JSON.stringify(timeZone)}.`, remedy);
    }
  }

  shownAt(instant: number): number {
    return instant + this.offsetAt(instant);
  }

  /**
   * Returns the first instant at which it shows this time or, where it jumps over this time, the instant of the jump.
   */
  firstReaches(shown: number): number {
    const byOldOffset = shown - this.offsetAt(shown - DAY);
    const byNewOffset = shown - this.offsetAt(shown + DAY);
    const exact = [byOldOffset, byNewOffset].find((instant) => this.shownAt(instant) === shown);
    if (exact !== undefined) return exact;
    let [before, after] = [byNewOffset, byOldOffset];
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (this.shownAt(middle) < shown) before = middle;
      else after = middle;
    }
    return after;
  }

  private offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(this.format.format(instant)) ?? [];
    return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }
}
