import { clsx } from "clsx";
import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { ScrollBox } from "../ui/scroll-box.tsx";

interface RowProps {
  mark: ReactNode;
  title: string;
  detail?: string;
  isOpen: boolean;
  /** It is absent where there is nothing to show. */
  onToggle?: () => void;
  actions: ReactNode;
  children?: ReactNode;
}

/** One command of the Run tab, whose heading opens its output. */
export function Row({ mark, title, detail, isOpen, onToggle, actions, children }: RowProps): ReactNode {
  return (
    <li aria-label={title} className="card overflow-hidden">
      <div className="flex items-center gap-1 py-1.5 pr-1.5 pl-1">
        <button
          type="button"
          disabled={!onToggle}
          aria-expanded={onToggle && isOpen}
          className="flex min-h-8 min-w-0 flex-1 items-center gap-2 rounded-md px-1.5 text-left"
          onClick={onToggle}
        >
          <ChevronRight className={clsx("text-muted", isOpen && "rotate-90", !onToggle && "invisible")} />
          <span className="grid size-4 shrink-0 place-items-center">{mark}</span>
          <span className="flex min-w-0 flex-col @lg:flex-row @lg:items-baseline @lg:gap-2.5">
            <span className={clsx("truncate font-medium", detail && "max-w-full shrink-0")}>{title}</span>{" "}
            <span className="truncate font-mono text-xs text-muted">{detail}</span>
          </span>
        </button>
        {actions}
      </div>
      {children}
    </li>
  );
}

/** A reversed column starts at the end of the text, and stays there as it grows. */
export function Output({ text, whenEmpty }: { text: string | null | undefined; whenEmpty: string }): ReactNode {
  return (
    <ScrollBox className="flex max-h-[45dvh] flex-col-reverse overflow-y-auto border-t bg-panel px-3 py-2">
      <pre className="min-h-4.5 shrink-0 font-mono text-xs whitespace-pre-wrap wrap-anywhere">
        {text || (text !== undefined && <span className="font-sans text-muted">{whenEmpty}</span>)}
      </pre>
    </ScrollBox>
  );
}
