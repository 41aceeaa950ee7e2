import { clsx } from "clsx";
import { type ReactNode, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import { plural } from "../../src/wording/amounts.ts";
import type { Line } from "../tools/lines.tsx";
import { ScrollBox } from "../ui/scroll-box.tsx";

/** A very long file or diff is laid out in parts, to keep the page responsive. */
export function CodeLines({ lines }: { lines: Line[] }): ReactNode {
  const [count, setCount] = useState<number>(limits.laidOutLines);
  const shown = lines.slice(0, count);
  const width = `${shown.reduce((widest, { gutter = "" }) => Math.max(widest, gutter.length), 0)}ch`;
  return (
    <>
      <ScrollBox className="py-1.5 font-mono text-xs leading-5">
        <div className="w-fit min-w-full whitespace-pre">
          {shown.map(({ content, gutter, className }, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a line has no identity but its place.
            <div key={index} className={clsx("flex min-h-5 gap-3 px-3", className)}>
              <span className="shrink-0 text-right text-muted select-none" style={{ width }}>
                {gutter}
              </span>
              <span>{content}</span>
            </div>
          ))}
        </div>
      </ScrollBox>
      {lines.length > count && (
        <button
          type="button"
          className="w-full border-t px-3 py-1.5 text-left text-xs text-muted hover:text-ink"
          onClick={() => setCount(count * 3)}
        >
          Show more of {plural(lines.length - count, "line")}
        </button>
      )}
    </>
  );
}
