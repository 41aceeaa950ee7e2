import type { KeyboardEvent, PointerEvent, ReactNode } from "react";

const [LEAST, MOST, KEY_STEP] = [25, 75, 5];

interface SplitterProps {
  /** The panel's width, in percent of the row that it shares with the chat. */
  share: number;
  onChange: (share: number) => void;
}

/** A library's panel group would have to wrap the chat, and so be in the first load. */
export function Splitter({ share, onChange }: SplitterProps): ReactNode {
  const change = (wanted: number): void => onChange(Math.min(MOST, Math.max(LEAST, wanted)));
  function drag({ currentTarget, pointerId, clientX }: PointerEvent): void {
    const row = currentTarget.closest("section")?.parentElement?.getBoundingClientRect();
    if (row && currentTarget.hasPointerCapture(pointerId)) change((100 * (row.right - clientX)) / row.width);
  }
  function step({ key }: KeyboardEvent): void {
    const wanted = { ArrowLeft: share + KEY_STEP, ArrowRight: share - KEY_STEP, Home: MOST, End: LEAST }[key];
    if (wanted !== undefined) change(wanted);
  }
  return (
    <hr
      tabIndex={0}
      aria-label="Width of the panel"
      aria-orientation="vertical"
      aria-valuemin={LEAST}
      aria-valuemax={MOST}
      aria-valuenow={Math.round(share)}
      className="absolute inset-y-0 -left-1 z-20 h-auto w-1.5 cursor-col-resize touch-none border-0 select-none hover:bg-accent/40 active:bg-accent/60 max-lg:hidden"
      onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
      onPointerMove={drag}
      onKeyDown={step}
    />
  );
}
