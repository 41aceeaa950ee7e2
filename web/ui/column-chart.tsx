import { clsx } from "clsx";
import type { ReactNode } from "react";

interface Column {
  key: string;
  description: string;
  /** The parts stack from the bottom up. */
  parts: { value: number; className: string }[];
  /** The marker appears under the column. */
  marker?: ReactNode;
}

interface ColumnChartProps {
  label: string;
  columns: Column[];
  formatValue: (value: number) => string;
  chosen: string | undefined;
  onChoose: (key: string) => void;
}

/** The columns are radio buttons, so a pointer, a finger and the arrow keys can each pick one to read. */
export function ColumnChart({ label, columns, formatValue, chosen, onChoose }: ColumnChartProps): ReactNode {
  const highest = Math.max(0, ...columns.map(({ parts }) => parts.reduce((sum, { value }) => sum + value, 0)));
  const top = roundUp(highest);
  return (
    <fieldset aria-label={label} className="flex min-w-0 gap-2 pt-2">
      <div aria-hidden className="-mt-2 flex h-40 flex-col justify-between text-right text-xs text-muted tabular-nums">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{formatValue(value)}</span>
        ))}
      </div>
      <div className="relative flex min-w-0 flex-1">
        <div className="absolute inset-x-0 top-0 h-18 border-y border-dashed" />
        <div className="absolute inset-x-0 top-36 border-t border-edge" />
        {columns.map(({ key, description, parts, marker }) => (
          <label
            key={key}
            title={description}
            className="relative max-w-14 min-w-0 flex-1 cursor-pointer"
            onPointerEnter={() => onChoose(key)}
          >
            <input
              type="radio"
              name={label}
              aria-label={description}
              className="peer sr-only"
              checked={key === chosen}
              onChange={() => onChoose(key)}
            />
            <span className="flex h-36 flex-col-reverse rounded-t-sm px-[14%] outline-accent peer-checked:bg-ink/5 peer-focus-visible:outline-2">
              {parts.map(({ value, className }) => (
                <span
                  key={className}
                  className={clsx(className, value > 0 && "min-h-px")}
                  style={{ height: `${(100 * value) / top}%` }}
                />
              ))}
            </span>
            <span className="flex h-6 items-center justify-center text-xs whitespace-nowrap text-muted">{marker}</span>
          </label>
        ))}
      </div>
    </fieldset>
  );
}

/** The maximum's half must be round too, because the axis shows it. */
function roundUp(value: number): number {
  if (value <= 0) return 1;
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * ([1, 2, 4, 6, 8].find((step) => step * magnitude >= value) ?? 10);
}
