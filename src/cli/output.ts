import { oneLine } from "../base/text.ts";
import type { Usage } from "../chat/turn.ts";
import { formatCount } from "../wording/amounts.ts";
import { describeCost } from "../wording/cost.ts";

/** A model or a file must not be able to move the cursor, set the clipboard or hide a command that awaits approval. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, (control) => (control === "\r" ? "" : "\ufffd"));
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

/** Prints all that is not the command's result to stderr, so that a pipe gets the result alone. */
export function warn(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Numbers are set to the right. Put free text last, where its width does not matter. */
export function table(head: string[], rows: (string | number)[][]): string {
  const cells = [head, ...rows].map((row) =>
    row.map((cell) => (typeof cell === "number" ? formatCount(cell) : oneLine(cell))),
  );
  const widths = head.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const pad = (cell: string, column: number): string =>
    cell[typeof rows[0]?.[column] === "number" ? "padStart" : "padEnd"](widths[column] ?? 0);
  return cells.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

/** Returns enough of an id to name it in another command. */
export function shortId(id: string): string {
  return id.slice(0, 8);
}

export function localTime(iso: string): string {
  return new Date(iso).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });
}

export function costText({ estimatedCostUsd, planCostUsd }: Pick<Usage, "estimatedCostUsd" | "planCostUsd">): string {
  return estimatedCostUsd === null ? "unknown" : describeCost({ estimatedCostUsd, planCostUsd });
}
