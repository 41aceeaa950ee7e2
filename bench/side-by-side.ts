import type { startInstallation } from "../test/harness/installation.ts";
import { median, percentile } from "./figures.ts";

export const comparisonHead = ["work", "beside", "median", "its median", "ratio", "ratio at p95"];

/** The last four cells of a row, for the times of some work and of what it stands beside. */
export function comparison([ours = [], theirs = []]: number[][]): string[] {
  const shown = (ms: number): string => (ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(1)} s`);
  const ratios = [0.5, 0.95].map((share) => (percentile(ours, share) / percentile(theirs, share)).toFixed(2));
  return [shown(median(ours)), shown(median(theirs)), ...ratios];
}

/** Gives the import's id once it is done. */
export async function importAll(t: Awaited<ReturnType<typeof startInstallation>>, path: string): Promise<string> {
  const { id } = await t.post("/api/imports", { path });
  for (;;) {
    const { status, error } = await t.get(`/api/imports/${id}?wait=200`);
    if (status === "done") return id;
    if (status !== "running") throw new Error(`The import was ${status}: ${error}`);
  }
}
