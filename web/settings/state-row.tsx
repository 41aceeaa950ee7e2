import { clsx } from "clsx";
import type { ReactNode } from "react";

const dots = { good: "bg-good", warn: "bg-warn", bad: "bg-bad" };

interface StateRowProps {
  name: string;
  state: string;
  tone: keyof typeof dots;
  about: string;
  action?: ReactNode;
}

export function StateRow({ name, state, tone, about, action }: StateRowProps): ReactNode {
  return (
    <li className="flex items-start gap-3 px-3 py-2.5">
      <p className="min-w-0 flex-1 font-medium wrap-anywhere">
        {name} <span className="block font-normal text-muted">{about}</span>
      </p>
      <div className="flex shrink-0 flex-col items-end gap-1">
        <span className="flex items-center gap-1.5">
          <span className={clsx("size-2 rounded-full", dots[tone])} /> {state}
        </span>
        {action}
      </div>
    </li>
  );
}
