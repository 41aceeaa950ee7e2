import type { ReactNode } from "react";
import { useFeedState } from "../feed/context.tsx";
import { Spinner } from "../ui/notice.tsx";

/** What the agent has left running. When one ends, the conversation says how. */
export function BackgroundTasks(): ReactNode {
  const tasks = useFeedState((feed) => feed.tasks);
  if (tasks.length === 0) return null;
  return (
    <ul aria-label="Background tasks" className="card max-h-24 divide-y overflow-y-auto bg-panel text-xs">
      {tasks.map(({ id, kind, description }) => (
        <li key={id} className="flex items-center gap-2 px-3 py-1.5">
          <Spinner label="Running" />
          <span className="truncate">{description}</span>{" "}
          <span className="ml-auto shrink-0 text-muted">background {kind}</span>
        </li>
      ))}
    </ul>
  );
}
