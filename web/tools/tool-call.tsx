import type { ReactNode } from "react";
import { plural } from "../../src/wording/amounts.ts";
import { callEndingOf } from "../../src/wording/call-ending.ts";
import { isWrapper, troubleOf } from "../../src/wording/tool-calls.ts";
import { useChat, useProject } from "../api/queries.ts";
import { Activity } from "../chats/status-mark.tsx";
import { Attachments } from "../conversation/attachments.tsx";
import { filesIn, type ToolItem } from "../conversation/transcript.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { holds, isFrom } from "../search/jump.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { TextLines } from "./lines.tsx";
import { outputOf, viewOf } from "./views.tsx";

interface ToolCallProps {
  item: ToolItem;
  /** A live call's turn or subagent is still working, so a missing result may yet arrive. */
  isLive: boolean;
  /** Where many calls failed, each keeps to its one line. */
  opensFailure: boolean;
  renderSteps: (isLive: boolean) => ReactNode;
}

export function ToolCall({ item, isLive, opensFailure, renderSteps }: ToolCallProps): ReactNode {
  const { call, result, steps } = item;
  const folder = useProject(useChat(useFeed().chatId).data?.projectId)?.path ?? "";
  const isAsking = useFeedState(({ approvals }) => approvals.some(({ request }) => request.callId === call.id));
  const output = result && outputOf(result);
  // A call that went on in the background is its own task, or names it in its result.
  const isInBackground = useFeedState(({ tasks }) => tasks.some(({ id }) => id === call.id || output?.includes(id)));
  const isSought = useFeedState(({ sought }) => holds(item, sought));
  const isItselfSought = useFeedState(({ sought }) => isFrom(item, sought));
  // The approval card already shows the call in full.
  if (isAsking) return null;

  const isError = result?.isError ?? false;
  const isRunning = isInBackground || (isLive && !result);
  const ending = isError ? callEndingOf(output ?? "") : null;
  const use = { name: call.name, input: call.input, output: ending ? null : output, isError, folder };
  const view = viewOf(use);
  const hasPlainError = isError && !ending && !view.showsErrors;
  const body = hasPlainError ? viewOf({ ...use, output: null }).body : view.body;
  const files = filesIn(result?.content ?? []);
  // What a script did says more than its source.
  if (isWrapper(call) && steps.length > 0 && (!isError || ending) && !isItselfSought && files.length === 0)
    return renderSteps(isRunning);
  const calls = steps.filter(({ kind }) => kind === "tool").length;

  const summary = (
    <>
      <span className="max-w-2/3 shrink-0 truncate font-medium text-ink">{view.verb}</span>{" "}
      <span className="truncate">{view.subject}</span>{" "}
      <span className="ml-auto max-w-1/2 shrink-0 truncate text-xs tabular-nums">
        {hasPlainError ? <span className="text-bad">failed</span> : (ending?.word ?? view.outcome)}
        {calls > 0 && ` ${plural(calls, "tool call")}`}
        {!result && !isRunning && " unfinished"}
      </span>
      {isRunning && <Activity label="Running" />}
    </>
  );
  const suggestOpen =
    isSought || (opensFailure && troubleOf(item) !== null) || files.length > 0 || (isRunning && steps.length > 0);
  return (
    <Disclosure icon={view.icon} summary={summary} suggestOpen={suggestOpen}>
      <div className="card divide-y overflow-hidden empty:hidden">
        {(steps.length === 0 || isItselfSought) && body}
        {hasPlainError && <TextLines text={output ?? ""} />}
        {ending && <TextLines text={ending.printed} />}
        {ending?.cause && <p className="px-3 py-2 whitespace-pre-wrap text-muted wrap-anywhere">{ending.cause}</p>}
      </div>
      <Attachments files={files} />
      {steps.length > 0 && <div className="border-l-2 pl-3 [&_.prose]:text-sm">{renderSteps(isRunning)}</div>}
    </Disclosure>
  );
}
