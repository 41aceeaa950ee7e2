import { clsx } from "clsx";
import type { ReactNode } from "react";
import { Wording } from "../ui/notice.tsx";

const dots = { good: "bg-good", off: "bg-edge", bad: "bg-bad" };

export interface StateRowProps {
  name: string;
  state: string;
  tone: keyof typeof dots;
  about: string;
  action?: ReactNode;
  /** The children go below, at the row's whole width. */
  children?: ReactNode;
}

export function StateRow({ name, state, tone, about, action, children }: StateRowProps): ReactNode {
  return (
    <li className="grid grid-cols-[minmax(0,1fr)_auto] items-center gap-x-3 px-3 py-2.5 wrap-anywhere">
      <p className="font-medium">{name}</p>
      <p className="flex items-center justify-end gap-1.5">
        <span className={clsx("size-2 rounded-full", dots[tone])} /> {state}
      </p>
      <p className={clsx("text-muted", !action && "col-span-2")}>
        <Wording text={about} />
      </p>
      {action}
      <div className="col-span-2 mt-2 empty:hidden">{children}</div>
    </li>
  );
}
