import { setTimeout as delay } from "node:timers/promises";
import { printTable } from "./figures.ts";
import { comparison, comparisonHead } from "./side-by-side.ts";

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

/** Prints rows of the table in docs/performance.md. */
export function printRatios(title: string, rows: [work: string, beside: string, samples: Samples][]): void {
  const cells = rows.map(([work, beside, { ours, theirs }]) => [work, beside, ...comparison([ours, theirs])]);
  printTable(title, comparisonHead, cells);
}
