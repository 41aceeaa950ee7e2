import type { ReactNode } from "react";
import type { TriggerRun } from "../../src/chat/trigger.ts";
import { describeCost } from "../../src/wording/cost.ts";
import { ChatLink } from "../chats/chat-link.tsx";
import { formatMoment } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { ShowMore } from "../ui/show-more.tsx";
import { useRuns } from "./queries.ts";

const causes: Record<TriggerRun["cause"], string> = {
  schedule: "on schedule",
  event: "on an event",
  webhook: "on a webhook",
  manual: "on request",
};

export function RunList({ triggerId }: { triggerId: string }): ReactNode {
  const list = useRuns(triggerId);
  const { data, error, refetch } = list;
  if (!data) return error && <ErrorNotice error={error} retry={refetch} />;
  if (data.length === 0) return <p className="text-muted">It has not run yet.</p>;
  return (
    <>
      <ul className="card max-h-96 divide-y overflow-y-auto">
        {data.map(({ id, status, cause, detail, chatId, createdAt, estimatedCostUsd, planCostUsd }) => (
          <li key={id} className="grid grid-cols-[minmax(0,1fr)_auto] gap-x-3 px-3 py-2 wrap-anywhere">
            <p>
              <span className={status === "failed" ? "font-medium text-bad capitalize" : "font-medium capitalize"}>
                {status}
              </span>{" "}
              <span className="text-muted">
                {formatMoment(createdAt)}, {causes[cause]}
                {estimatedCostUsd !== null && `, ${describeCost({ estimatedCostUsd, planCostUsd })}`}
              </span>
            </p>
            {chatId && (
              <ChatLink
                chatId={chatId}
                className="link"
                ifErased={<span className="text-muted">Its chat was erased</span>}
              >
                Open the chat
              </ChatLink>
            )}
            {detail && <p className="col-span-2 text-muted">{detail}</p>}
          </li>
        ))}
      </ul>
      <ShowMore list={list} />
    </>
  );
}
