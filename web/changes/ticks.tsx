import { clsx } from "clsx";
import type { ReactNode } from "react";

export interface Ticks {
  /** The verb names the action, as in "Commit". */
  verb: string;
  isTicked: (path: string) => boolean;
  onChange: (paths: string[], isTicked: boolean) => void;
}

interface TickProps {
  ticks: Ticks;
  paths: string[];
  /** This name labels the paths as a group. */
  name: string;
  className?: string;
}

/** The checkbox is indeterminate while only some of its files are selected. */
export function Tick({ ticks: { verb, isTicked, onChange }, paths, name, className }: TickProps): ReactNode {
  const count = paths.filter(isTicked).length;
  return (
    <input
      ref={(box) => {
        if (box) box.indeterminate = count > 0 && count < paths.length;
      }}
      type="checkbox"
      aria-label={`${verb} ${name}`}
      className={clsx("size-4 shrink-0 accent-accent", className)}
      checked={count === paths.length}
      onChange={({ target }) => onChange(paths, target.checked)}
    />
  );
}
