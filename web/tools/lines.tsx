import { clsx } from "clsx";
import { type ReactNode, use, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import { plural } from "../../src/wording/amounts.ts";
import { IsSought } from "../search/sought-words.ts";
import { ScrollBox } from "../ui/scroll-box.tsx";

export interface Line {
  content: ReactNode;
  /** The gutter holds a line number or a change's sign, and is left out of a selection. */
  gutter?: string;
  className?: string;
}

/** Long output is cut to its first lines until the user asks for the rest. */
export function Lines({ lines, wrap, whole }: { lines: Line[]; wrap?: boolean; whole?: boolean }): ReactNode {
  const [isUnfolded, setUnfolded] = useState(use(IsSought));
  // A button in the place of a line or two would save nothing.
  const isLong = !whole && lines.length > limits.previewLines + 2;
  const shown = isLong && !isUnfolded ? lines.slice(0, limits.previewLines) : lines;
  const gutterChars = shown.reduce((widest, { gutter = "" }) => Math.max(widest, gutter.length), 0);
  return (
    <div>
      <ScrollBox className="max-h-[32rem] py-1.5 font-mono text-xs leading-5">
        <div className={clsx("min-w-full", wrap ? "whitespace-pre-wrap wrap-anywhere" : "w-fit whitespace-pre")}>
          {shown.map(({ content, gutter, className }, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: a line has no identity but its place.
            <div key={index} className={clsx("flex min-h-5 gap-3 px-3", className)}>
              {gutterChars > 0 && (
                <span className="shrink-0 text-right text-muted select-none" style={{ width: `${gutterChars}ch` }}>
                  {gutter}
                </span>
              )}
              <span className="min-w-0">{content}</span>
            </div>
          ))}
        </div>
      </ScrollBox>
      {isLong && (
        <button
          type="button"
          aria-expanded={isUnfolded}
          className="w-full border-t px-3 py-1 text-left text-xs text-muted hover:text-ink"
          onClick={() => setUnfolded(!isUnfolded)}
        >
          {isUnfolded ? "Show less" : `Show ${plural(lines.length - shown.length, "more line")}`}
        </button>
      )}
    </div>
  );
}

export function TextLines({ text, whole }: { text: string; whole?: boolean }): ReactNode {
  return text && <Lines wrap whole={whole} lines={text.split("\n").map((content) => ({ content }))} />;
}
