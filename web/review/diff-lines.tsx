import { clsx } from "clsx";
import { Undo2 } from "lucide-react";
import { type CSSProperties, memo, type ReactNode, useMemo, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import { plural } from "../../src/wording/amounts.ts";
import { useHighlighted } from "../markdown/highlight.tsx";
import { IconButton } from "../ui/button.tsx";
import { describeRows, isLine, pairRows, type Range, type Row } from "./rows.ts";
import type { Gesture } from "./use-comments.ts";
import { usePicking } from "./use-picking.ts";

interface DiffLinesProps {
  path: string;
  rows: Row[];
  isSplit?: boolean;
  /** Each stands below the last of its rows, or above all rows if it has none. Its node needs a key. */
  notes?: { range: Range | null; node: ReactNode }[];
  onPick?: (range: Range, gesture: Gesture) => void;
  onRevertHunk?: (hunk: number) => void;
  /** This gives what stands above a hunk. The number after the last hunk's is for the end. */
  aboveHunk?: (hunk: number) => ReactNode;
}

/** A very long diff is laid out in parts, to keep the page responsive. */
export function DiffLines(props: DiffLinesProps): ReactNode {
  const { path, rows: all, isSplit, notes = [], onPick, onRevertHunk, aboveHunk } = props;
  const [wanted, setWanted] = useState<number>(limits.laidOutLines);
  const count = Math.max(wanted, ...notes.map(({ range }) => (range?.[1] ?? 0) + 1));
  const rows = useMemo(() => all.slice(0, count), [all, count]);
  const code = useCode(path, rows);
  const picking = usePicking(rows, onPick ?? (() => {}));
  const marks = [picking.range, ...notes.map(({ range }) => range)];

  function cell(index: number | undefined, side?: "old" | "new"): ReactNode {
    const row = index === undefined ? undefined : rows[index];
    if (index === undefined || !row) return <div className="bg-panel" />;
    const isMarked = marks.some((range) => range && index >= range[0] && index <= range[1]);
    return <Line key={row.key + side} {...{ index, row, side, isMarked }} code={code[index]} />;
  }
  function line([left, right]: [number?, number?]): ReactNode {
    const row = rows[right ?? left ?? 0];
    if (row?.sign === "@") return <HunkHeader key={row.key} row={row} path={path} onRevert={onRevertHunk} />;
    if (!isSplit) return cell(right);
    return (
      <div key={row?.key} className="grid grid-cols-2 divide-x">
        {cell(left, "old")}
        {cell(right, "new")}
      </div>
    );
  }
  const pairs = isSplit ? pairRows(rows) : rows.map((_, index): [number, number] => [index, index]);
  // Rows and notes are siblings, so that a note keeps its field and its caret when its rows move.
  const children = [
    ...notes.filter(({ range }) => !range).map(({ node }) => node),
    ...pairs.flatMap((pair) => [
      rows[pair[0] ?? -1]?.sign === "@" && aboveHunk?.(rows[pair[0] ?? -1]?.hunk ?? 0),
      line(pair),
      ...notes.filter(({ range }) => range && pair.includes(range[1])).map(({ node }) => node),
    ]),
    rows.length > 0 && all.length <= count && aboveHunk?.((rows.at(-1)?.hunk ?? 0) + 1),
  ];
  const digits = String(rows.reduce((most, row) => Math.max(most, row.old ?? 0, row.new ?? 0), 10)).length;
  const picked = picking.range ? rows.slice(picking.range[0], picking.range[1] + 1) : [];
  const controls = onPick &&
    rows.length > 0 && {
      ...picking.handlers,
      role: "group",
      tabIndex: 0,
      "data-lines": true,
      "aria-label": `Lines of ${path}`,
      "aria-description": "The arrow keys choose a line, with Shift a range, and Enter comments on it.",
    };
  return (
    <>
      <div
        {...controls}
        className="font-mono text-xs leading-5 [tab-size:4]"
        style={{ "--digits": `${digits + 1.5}ch` } as CSSProperties}
      >
        {children}
      </div>
      <p aria-live="polite" className="sr-only">
        {picked.length > 0 && `${describeRows(picked)}: ${picked.at(-1)?.text}`}
      </p>
      {all.length > count && (
        <button
          type="button"
          className="w-full border-t px-3 py-1.5 text-left text-xs text-muted hover:text-ink"
          onClick={() => setWanted(count * 3)}
        >
          Show more of {plural(all.length - count, "line")}
        </button>
      )}
    </>
  );
}

/** The old and new sides are highlighted separately, because each is its own source text. */
function useCode(path: string, rows: Row[]): ReactNode[] {
  const language = path.split(/[./]/).at(-1);
  const textOf = (side: "old" | "new"): string =>
    rows.flatMap((row) => (row[side] === undefined ? [] : row.text.replace(/\r$/, ""))).join("\n");
  const [before, after] = [
    useHighlighted(textOf("old"), language).values(),
    useHighlighted(textOf("new"), language).values(),
  ];
  return rows.map((row) => {
    const old = row.old === undefined ? row.text : before.next().value;
    return row.new === undefined ? old : after.next().value;
  });
}

const tints: Record<string, string> = { "+": "bg-good/10", "-": "bg-bad/10", "\\": "text-muted italic" };
const signs: Record<string, ReactNode> = {
  "+": <span className="text-good">+</span>,
  "-": <span className="text-bad">−</span>,
};

interface LineProps {
  index: number;
  row: Row;
  code: ReactNode;
  /** A unified diff has both sides in one line. */
  side?: "old" | "new";
  isMarked: boolean;
}

const Line = memo(function Line({ index, row, code, side, isMarked }: LineProps): ReactNode {
  const own = side ?? (row.new === undefined ? "old" : "new");
  return (
    <div
      data-anchor
      data-row={isLine(row) ? index : undefined}
      className={clsx(
        "group/line flex min-h-5 scroll-mt-12",
        tints[row.sign],
        isMarked && "shadow-[inset_3px_0_var(--color-accent)]",
      )}
    >
      <span
        data-line={isLine(row) ? `${own}:${row[own]}` : undefined}
        className={clsx(
          "flex shrink-0 pl-1 text-right select-none in-data-lines:cursor-pointer in-data-lines:group-hover/line:bg-accent/15 in-data-lines:group-hover/line:text-ink",
          isMarked ? "bg-accent/15" : "text-muted",
        )}
      >
        {(side ? [side] : (["old", "new"] as const)).map((each) => (
          <span key={each} className={clsx("w-(--digits)", each !== own && "@max-md:hidden")}>
            {row[each]}
          </span>
        ))}
        <span className="w-5 text-center">{signs[row.sign]}</span>
      </span>
      <span className="min-w-0 flex-1 pr-2 pl-1 whitespace-pre-wrap wrap-anywhere">{code}</span>
    </div>
  );
});

function HunkHeader({ row, path, onRevert }: { row: Row; path: string; onRevert?: (hunk: number) => void }): ReactNode {
  return (
    <div className="flex min-h-6 items-center gap-2 bg-accent/5 pr-2 pl-3 text-muted">
      <span className="min-w-0 flex-1 truncate">{row.text}</span>
      {onRevert && (
        <IconButton
          small
          icon={Undo2}
          label={`Revert hunk ${row.hunk} of ${path}`}
          onClick={() => onRevert(row.hunk)}
        />
      )}
    </div>
  );
}
