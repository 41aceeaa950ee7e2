import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { CircleAlert, CircleCheck, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { describeSetupState, detailsOfSetup } from "../../src/wording/worktrees.ts";
import { api, unwrap } from "../api/client.ts";
import { load, save } from "../app/storage.ts";
import { runSetup } from "../chats/actions.ts";
import { useFeedState } from "../feed/context.tsx";
import { Button, IconButton } from "../ui/button.tsx";
import { Spinner } from "../ui/notice.tsx";
import { showError } from "../ui/toasts.tsx";
import { CommandOutput } from "./command-output.tsx";

/** Shows a setup until the next turn puts it into the log. One that did not succeed keeps its offer to run again. */
export default function SetupCard({ chat: { id, checkout, lastEventId } }: { chat: Chat }): ReactNode {
  const route = api.chats[":id"].worktree.setup;
  const { data: setup } = useQuery({
    // A quick run may fail again before the status has been seen to change.
    queryKey: ["worktree-setup", id, lastEventId],
    queryFn: () => unwrap(route.$get({ param: { id } })),
    refetchInterval: checkout?.setup === "running" && limits.setupPollMs,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const lastMessageAt = useFeedState(
    ({ messages, lastEventId }) => lastEventId > 0 && (messages.at(-1)?.createdAt ?? ""),
  );
  const [dismissed, setDismissed] = useState(() => load<string>(`setup-dismissed:${id}`));
  if (!setup || lastMessageAt === false) return null;
  const { status, endedAt } = setup;
  const isInLog = endedAt !== null && lastMessageAt >= endedAt;
  if (endedAt === dismissed || (status === "done" && isInLog)) return null;

  const isFailed = status === "failed";
  const details = isInLog ? "" : detailsOfSetup(setup);
  const dismiss = (): void => {
    save(`setup-dismissed:${id}`, endedAt);
    setDismissed(endedAt ?? undefined);
  };
  return (
    <section
      aria-label="Setup"
      className={clsx("space-y-2 rounded-lg border px-3 py-2", isFailed ? "border-bad/30 bg-bad/5" : "bg-panel")}
    >
      <div className="flex items-center gap-2.5">
        {status === "running" && <Spinner label="Running" />}
        {status === "done" && <CircleCheck className="text-muted" />}
        {status !== "running" && status !== "done" && <CircleAlert className={isFailed ? "text-bad" : "text-warn"} />}
        <p role="status" className="min-w-0 flex-1 wrap-anywhere">
          {describeSetupState(setup)}
        </p>
        {status === "running" ? (
          <Button
            aria-label="Stop the setup"
            onClick={() => unwrap(route.stop.$post({ param: { id } })).catch(showError)}
          >
            Stop
          </Button>
        ) : (
          (status !== "done" || setup.notCopied) && (
            <Button onClick={() => runSetup(id)}>{status === "pending" ? "Run now" : "Run again"}</Button>
          )
        )}
        {endedAt && <IconButton small icon={X} label="Dismiss" onClick={dismiss} />}
      </div>
      {details && <CommandOutput text={details} />}
    </section>
  );
}
