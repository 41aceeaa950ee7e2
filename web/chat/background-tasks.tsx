import { useMutation } from "@tanstack/react-query";
import { Square } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { api, unwrap } from "../api/client.ts";
import { Activity } from "../chats/status-mark.tsx";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { runningTurnOf } from "../feed/state.ts";
import { panelHref } from "../panel/address.ts";
import { IconButton } from "../ui/button.tsx";

/** A finished task leaves this list, because the conversation shows its result. */
export function BackgroundTasks(): ReactNode {
  const tasks = useFeedState((feed) => feed.tasks);
  const isBetweenTurns = useFeedState((feed) => runningTurnOf(feed) === undefined);
  const { chatId: id } = useFeed();
  const stopping = useMutation({ mutationFn: () => unwrap(api.chats[":id"].stop.$post({ param: { id } })) });
  if (tasks.length === 0) return null;
  return (
    <div className="card flex items-center bg-panel text-xs">
      <ul aria-label="Background tasks" className="max-h-24 min-w-0 flex-1 overflow-y-auto py-0.5">
        {tasks.map(({ id: taskId, kind, description }) => (
          <li key={taskId} className="flex items-center gap-2 px-3 py-1">
            <Activity label="Running" />
            <Link href={panelHref(id, "run")} className="flex min-w-0 items-center hover:underline">
              <span className="truncate">{description}</span>
            </Link>{" "}
            <span className="ml-auto shrink-0 text-muted">background {kind}</span>
          </li>
        ))}
      </ul>
      {isBetweenTurns && (
        <IconButton
          small
          icon={Square}
          label="Stop background tasks"
          className="mr-1"
          onClick={() => stopping.mutate()}
        />
      )}
    </div>
  );
}
