export function percentile(samples: readonly number[], share: number): number {
  return (
    samples.toSorted((a, b) => a - b)[Math.min(samples.length - 1, Math.floor(samples.length * share))] ?? Number.NaN
  );
}

export const median = (samples: readonly number[]): number => percentile(samples, 0.5);

/** Prints a Markdown table, ready for the manual. */
export function printTable(title: string, head: string[], rows: (string | number)[][]): void {
  const line = (cells: (string | number)[]): string =>
    `| ${cells.map((cell) => cell.toLocaleString("en")).join(" | ")} |`;
  console.log([`\n${title}\n`, line(head), line(head.map(() => "---")), ...rows.map(line)].join("\n"));
}
