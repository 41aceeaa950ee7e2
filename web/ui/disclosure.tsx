import { clsx } from "clsx";
import { ChevronRight, type LucideIcon } from "lucide-react";
import { type ReactNode, useState } from "react";

interface DisclosureProps {
  icon: LucideIcon;
  summary: ReactNode;
  /** The suggestion applies until the user opens or closes the disclosure. */
  suggestOpen?: boolean;
  children: ReactNode;
}

/** Folded content is not rendered, which keeps a long chat fast. */
export function Disclosure({ icon: Icon, summary, suggestOpen = false, children }: DisclosureProps): ReactNode {
  const [choice, setChoice] = useState<boolean>();
  const isOpen = choice ?? suggestOpen;
  return (
    <div>
      <button
        type="button"
        aria-expanded={isOpen}
        onClick={() => setChoice(!isOpen)}
        className="-mx-1.5 flex min-h-7 w-[calc(100%+0.75rem)] items-center gap-2 rounded-md px-1.5 text-left text-muted hover:bg-panel pointer-coarse:min-h-9"
      >
        <Icon className="size-3.5" />
        <span className="flex min-w-0 flex-1 items-center gap-2">{summary}</span>
        <ChevronRight className={clsx("size-3.5", isOpen && "rotate-90")} />
      </button>
      {isOpen && <div className="mt-0.5 mb-2 space-y-2 sm:ml-5.5">{children}</div>}
    </div>
  );
}
