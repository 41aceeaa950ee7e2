import { clsx } from "clsx";
import { ChevronRight, Layers } from "lucide-react";
import { type ReactNode, useState } from "react";
import { plural } from "../../src/wording/amounts.ts";
import { describeCalls, describeTroubles, troubleOf } from "../../src/wording/tool-calls.ts";
import { useFeedState } from "../feed/context.tsx";
import { holds } from "../search/jump.tsx";
import { isWork, type Run, webSearchesIn } from "./fold.ts";
import type { Item } from "./transcript.ts";

interface RunProps {
  run: Run;
  isLive: boolean;
  /** Nothing has been said since the run. */
  isLatest: boolean;
  /** The run may have begun on a page that is not loaded yet, so its counts are not known. */
  isCut: boolean;
  render: (item: Item, opensFailure: boolean) => ReactNode;
}

/** A run is one line, under which its failures and its live step stay in view. Folded steps are not rendered. */
export function RunView({ run, isLive, isLatest, isCut, render }: RunProps): ReactNode {
  const { items, calls, failures } = run;
  const sought = useFeedState(({ sought }) => (items.some((item) => holds(item, sought)) ? sought : null));
  const [choice, setChoice] = useState<{ shows: "all" | "failures" | "least"; since: unknown }>();
  // Each new jump into the run opens it, even after the user has closed it.
  const isNewlySought = sought !== null && !sought.isDone && sought !== choice?.since;
  const shows = isNewlySought ? "all" : (choice?.shows ?? (sought ? "all" : "least"));
  const choose = (next: typeof shows): void => setChoice({ shows: next, since: sought });
  if (isNewlySought && choice && choice.shows !== "all") choose("all");

  const all = [...calls, ...webSearchesIn(items)];
  const remarks = items.filter((item) => !isWork(item)).length;
  // One call's own line says more than a count of it.
  const hasLine = all.length > 1 || remarks > 0;
  const isOpen = !hasLine || shows === "all";
  const allFailures = calls.filter(troubleOf);
  const kept = new Set(shows === "failures" ? allFailures : failures);
  const isCurrent = (call: Run["calls"][number]): boolean =>
    isLive && (!call.result || (isLatest && call === calls.at(-1)));
  const shown = isOpen ? items : calls.filter((call) => kept.has(call) || isCurrent(call));
  const counted = isLive ? all.filter(({ result }) => result) : all;
  const troubles = describeTroubles(calls);
  const hidden = allFailures.length - kept.size;
  return (
    <div>
      {hasLine && (
        <button
          type="button"
          aria-expanded={isOpen}
          onClick={() => choose(isOpen ? "least" : "all")}
          className={clsx(
            "-mx-1.5 flex min-h-7 w-[calc(100%+0.75rem)] items-center gap-2 rounded-md px-1.5 py-1 text-left text-muted hover:bg-panel",
            isOpen && "sticky top-0 z-10 bg-canvas",
          )}
        >
          <Layers className="size-3.5" />
          <span className="min-w-0 flex-1">
            {isCut ? "Loading earlier steps…" : counted.length > 0 ? describeCalls(counted) : "Working"}
            {!isCut && remarks > 0 && <span className="whitespace-nowrap"> · {plural(remarks, "remark")}</span>}
          </span>{" "}
          {!isCut && troubles && (
            <span className={clsx("max-w-1/3 shrink-0 text-right text-xs", troubles.includes("failed") && "text-bad")}>
              {troubles}
            </span>
          )}
          <ChevronRight className={clsx("size-3.5", isOpen && "rotate-90")} />
        </button>
      )}
      <div
        className={clsx(hasLine && "ml-1.5 border-l pl-3.5 empty:hidden [&_.prose]:text-sm")}
        // A lone call that the user has opened must not fold away when the next one arrives.
        onClickCapture={() => !hasLine && isLive && choose("all")}
      >
        {!isOpen && !isCut && hidden > 0 && (
          <button
            type="button"
            aria-expanded={false}
            className="min-h-7 text-xs text-muted hover:text-ink"
            onClick={() => choose("failures")}
          >
            Show {plural(hidden, "earlier failure")}
          </button>
        )}
        {shown.map((item) => render(item, run.opensFailures))}
      </div>
    </div>
  );
}
