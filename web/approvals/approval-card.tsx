import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Approval, ApprovalAnswer, ApprovalRequest } from "../../src/chat/approval.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat, useProject } from "../api/queries.ts";
import { focusComposer } from "../composer/focus.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { TrustQuestion } from "../projects/trust.tsx";
import { viewOf } from "../tools/views.tsx";
import { Button } from "../ui/button.tsx";
import { forgetUnsaved } from "../ui/unsaved.ts";
import { Questions } from "./questions.tsx";

type Answer = (answer: ApprovalAnswer) => void;

const titles = {
  tool: "Approval needed",
  question: "Question from the agent",
  plan: "Plan to review",
  trust: "Trust this folder?",
};

/** What the agent waits for, with the means to answer it. */
export function ApprovalCard({ approval: { id, chatId, request } }: { approval: Approval }): ReactNode {
  const unsavedName = `approval:${id}`;
  const answering = useMutation({
    mutationFn: (json: ApprovalAnswer) => unwrap(api.approvals[":id"].$post({ param: { id }, json })),
    // The button that has the focus is about to go.
    onMutate: focusComposer,
    onSuccess: () => forgetUnsaved(unsavedName),
  });
  const answer: Answer = answering.mutate;
  return (
    <fieldset
      data-approval
      aria-label={titles[request.kind]}
      disabled={answering.isPending || answering.isSuccess}
      className="my-2 min-w-0 space-y-3 rounded-lg border border-warn/50 p-3"
    >
      <p className="text-xs font-medium text-warn">{titles[request.kind]}</p>
      {request.kind === "tool" && <ToolRequest request={request} chatId={chatId} answer={answer} />}
      {request.kind === "question" && <Questions name={unsavedName} questions={request.questions} answer={answer} />}
      {request.kind === "trust" && (
        <TrustQuestion setup={request} decide={(trusted) => answer({ decision: trusted ? "allow" : "deny" })} />
      )}
      {request.kind === "plan" && (
        <>
          <Markdown text={request.plan} />
          <Decision
            allowLabel="Approve plan"
            denyLabel="Keep planning"
            reasonLabel="What should change?"
            answer={answer}
          />
        </>
      )}
    </fieldset>
  );
}

interface ToolRequestProps {
  request: Extract<ApprovalRequest, { kind: "tool" }>;
  chatId: string;
  answer: Answer;
}

function ToolRequest({ request: { tool, input, rules }, chatId, answer }: ToolRequestProps): ReactNode {
  const folder = useProject(useChat(chatId).data?.projectId)?.path ?? "";
  const view = viewOf({ name: tool, input, output: null, isError: false, folder, isProposed: true });
  return (
    <>
      <p className="-mt-1.5 flex gap-2 wrap-anywhere">
        <view.icon className="mt-0.5 text-muted" />
        <span>
          <span className="mr-1 font-medium">{view.verb}</span> {view.subject}
        </span>
        <span className="ml-auto shrink-0 text-xs text-muted">{view.outcome}</span>
      </p>
      <div className="card divide-y overflow-hidden empty:hidden">{view.body}</div>
      <Decision allowLabel="Allow" denyLabel="Deny" reasonLabel="Reason, if you deny it" answer={answer}>
        {rules.length > 0 && <Button onClick={() => answer({ decision: "always" })}>Always allow</Button>}
      </Decision>
      {rules.length > 0 && (
        <p className="text-xs text-muted wrap-anywhere">
          “Always” adds <code className="font-mono">{rules.join(", ")}</code> to the project’s rules.
        </p>
      )}
    </>
  );
}

interface DecisionProps {
  allowLabel: string;
  denyLabel: string;
  reasonLabel: string;
  answer: Answer;
  children?: ReactNode;
}

function Decision({ allowLabel, denyLabel, reasonLabel, answer, children }: DecisionProps): ReactNode {
  const [reason, setReason] = useState("");
  return (
    <form
      className="flex flex-wrap gap-2"
      onSubmit={(event) => {
        event.preventDefault();
        answer({ decision: "deny", reason: reason.trim() || undefined });
      }}
    >
      <Button look="primary" onClick={() => answer({ decision: "allow" })}>
        {allowLabel}
      </Button>
      {children}
      <Button type="submit">{denyLabel}</Button>
      <input
        aria-label={reasonLabel}
        placeholder={reasonLabel}
        className="field flex-1 basis-48"
        value={reason}
        onChange={(event) => setReason(event.target.value)}
      />
    </form>
  );
}
