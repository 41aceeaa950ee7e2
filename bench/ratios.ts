import { setTimeout as delay } from "node:timers/promises";
import { percentile, printTable } from "./figures.ts";

/** Does the work once, and gives its milliseconds. */
export type Side = (round: number) => Promise<number | number[]>;
export type Samples = Record<"ours" | "theirs", number[]>;

/** `BENCH_SCALE=0.1` makes a benchmark a tenth as long, and its figures that much less certain. */
export function scaled(count: number): number {
  return Math.max(2, Math.round(count * Number(process.env.BENCH_SCALE || 1)));
}

/** The sides take turns, in changing order. The pause keeps what one does afterwards out of the other's time. */
export async function interleave(
  sides: Record<keyof Samples, Side>,
  { rounds, warmUps, pauseMs }: Record<"rounds" | "warmUps" | "pauseMs", number>,
): Promise<Samples> {
  const samples: Samples = { ours: [], theirs: [] };
  for (let round = -warmUps; round < scaled(rounds); round++) {
    for (const name of round % 2 ? (["theirs", "ours"] as const) : (["ours", "theirs"] as const)) {
      const times = [await sides[name](round)].flat();
      if (round >= 0) samples[name].push(...times);
      await delay(pauseMs);
    }
  }
  return samples;
}

export type RatioRow = [work: string, beside: string, reach: string, samples: Samples];

/** Prints rows of the table in docs/performance.md. */
export function printRatios(title: string, rows: RatioRow[]): void {
  const cellsOf = ([work, beside, reach, { ours, theirs }]: RatioRow): string[] => {
    const cell = (share: number): string => {
      const times = [percentile(ours, share), percentile(theirs, share)] as const;
      const shown = times.map((ms) => ms.toFixed(ms < 10 ? 2 : ms < 100 ? 1 : 0));
      return `**${(times[0] / times[1]).toFixed(2)}** (${shown.join(" ÷ ")} ms)`;
    };
    return [work, beside, reach, cell(0.5), cell(0.95)];
  };
  printTable(title, ["Work", "Beside", "Aim", "Median", "p95"], rows.map(cellsOf));
}
