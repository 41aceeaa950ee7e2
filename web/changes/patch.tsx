import type { ReactNode } from "react";
import { CodeLines } from "../files/code-lines.tsx";
import { useHighlighted } from "../markdown/highlight.tsx";
import type { Line } from "../tools/lines.tsx";

/** The old and new sides are highlighted separately, because each is its own source text. */
export function Patch({ path, patch }: { path: string; patch: string }): ReactNode {
  const rows = patch.replace(/\n$/, "").split("\n");
  const language = path.split(/[./]/).at(-1);
  const side = (sign: string): string =>
    rows.flatMap((row) => (row[0] === sign || row[0] === " " ? [row.slice(1).replace(/\r$/, "")] : [])).join("\n");
  const [before, after] = [useHighlighted(side("-"), language).values(), useHighlighted(side("+"), language).values()];
  let number = 0;
  const lines = rows.map((row): Line => {
    if (row[0] === "-") return { content: before.next().value, gutter: `−`, className: "bg-bad/10" };
    if (row[0] === "+") return { content: after.next().value, gutter: `${number++} +`, className: "bg-good/10" };
    if (row[0] === " ") {
      before.next();
      return { content: after.next().value, gutter: `${number++}  ` };
    }
    number = Number(/^@@ -\S+ \+(\d+)/.exec(row)?.[1] ?? number);
    return { content: row, className: "bg-panel text-muted" };
  });
  return <CodeLines lines={lines} />;
}
