import { clsx } from "clsx";
import type { ReactNode } from "react";

/** Which files of a list an action takes. */
export interface Ticks {
  /** The action, as in "Commit". */
  verb: string;
  isTicked: (path: string) => boolean;
  onChange: (paths: string[], isTicked: boolean) => void;
}

interface TickProps {
  ticks: Ticks;
  paths: string[];
  /** What the paths are called together. */
  name: string;
  className?: string;
}

/** One box for one or more files. It is half ticked while only some of them are. */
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
