import { type ComponentProps, type KeyboardEvent, type SyntheticEvent, useRef, useState } from "react";
import { isLine, type Range, type Row } from "./rows.ts";
import type { Gesture } from "./use-comments.ts";

interface Picking {
  /** These rows are being dragged over, or are under the keyboard's cursor. */
  range: Range | null;
  handlers: ComponentProps<"div">;
}

/** A mouse picks by the numbers, so that code can still be selected. A finger picks anywhere on a line. */
export function usePicking(rows: Row[], onPick: (range: Range, gesture: Gesture) => void): Picking {
  const [span, setSpan] = useState<{ start: number; end: number; isDragged?: boolean } | null>(null);
  const pointer = useRef("mouse");
  const range: Range | null = span && [Math.min(span.start, span.end), Math.max(span.start, span.end)];

  function onKeyDown(event: KeyboardEvent): void {
    const { key, currentTarget, shiftKey } = event;
    if (event.target !== currentTarget || event.altKey || event.ctrlKey || event.metaKey) return;
    const end = span && isLine(rows[span.end]) ? span.end : null;
    const first = rows.findIndex(({ sign }) => sign === "+" || sign === "-");
    if (key === "Enter") {
      event.preventDefault();
      onPick(end !== null && range ? range : [first, first], "new");
    }
    if (key !== "ArrowDown" && key !== "ArrowUp") return;
    event.preventDefault();
    const lines = rows.flatMap((row, index) => (isLine(row) ? index : []));
    const next = end === null ? first : (lines[lines.indexOf(end) + (key === "ArrowDown" ? 1 : -1)] ?? end);
    setSpan({ start: shiftKey && span ? span.start : next, end: next });
    currentTarget.querySelector(`[data-row="${next}"]`)?.scrollIntoView({ block: "nearest" });
  }

  const handlers: Picking["handlers"] = {
    onKeyDown,
    onBlur: ({ currentTarget, relatedTarget }) =>
      currentTarget.contains(relatedTarget) || span?.isDragged || setSpan(null),
    onPointerDown(event) {
      pointer.current = event.pointerType;
      const row = event.pointerType === "mouse" && event.button === 0 ? rowAt(event, "[data-line]") : null;
      // Otherwise the drag would select text, and its end would take the focus from the new comment.
      if (row !== null) event.preventDefault();
      setSpan(row === null ? null : { start: row, end: row, isDragged: true });
    },
    onPointerOver(event) {
      if (span?.isDragged) setSpan(event.buttons === 0 ? null : { ...span, end: rowAt(event) ?? span.end });
    },
    onPointerUp({ shiftKey }) {
      if (!span?.isDragged || !range) return;
      setSpan(null);
      onPick(range, shiftKey ? "stretch" : "new");
    },
    onClick(event) {
      const row = pointer.current === "mouse" ? null : rowAt(event);
      if (row !== null) onPick([row, row], "tap");
    },
  };
  return { range, handlers };
}

function rowAt({ target }: SyntheticEvent, part = "[data-row]"): number | null {
  const row = target instanceof Element ? target.closest(part)?.closest<HTMLElement>("[data-row]") : null;
  return row ? Number(row.dataset.row) : null;
}
