import type { ReactNode } from "react";
import type { FileChange } from "../../src/chat/changes.ts";

type Lines = NonNullable<FileChange["lines"]>;

export function Counts({ lines }: { lines: Lines }): ReactNode {
  return (
    <span className="tabular-nums">
      <span className="text-good">+{lines.added}</span> <span className="text-bad">−{lines.removed}</span>
    </span>
  );
}

export function totalLines(files: Pick<FileChange, "lines">[]): Lines {
  const sum = (side: keyof Lines): number => files.reduce((all, { lines }) => all + (lines?.[side] ?? 0), 0);
  return { added: sum("added"), removed: sum("removed") };
}
