import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Approval, ApprovalAnswer } from "../../src/chat/approval.ts";
import { allowsExactCommand, type ToolRequest } from "../../src/wording/approval.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat, useProject } from "../api/queries.ts";
import { focusComposer } from "../composer/focus.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { TrustQuestion } from "../projects/trust.tsx";
import { viewOf } from "../tools/views.tsx";
import { Decision } from "./decision.tsx";
import { Questions } from "./questions.tsx";
import { deliverWords, unsavedNameOf } from "./rescue.ts";

type Answer = (answer: ApprovalAnswer) => void;

const titles = {
  tool: "Approval needed",
  question: "Question from the agent",
  plan: "Plan to review",
  trust: "Trust this folder?",
};

export function ApprovalCard({ approval: { id, chatId, request } }: { approval: Approval }): ReactNode {
  const name = unsavedNameOf({ chatId, id });
  const answering = useMutation({
    mutationFn(json: ApprovalAnswer) {
      const send = (): Promise<unknown> => unwrap(api.approvals[":id"].$post({ param: { id }, json }));
      return json.reason || json.answers ? deliverWords(name, send) : send();
    },
    // The focused button is about to disappear.
    onMutate: focusComposer,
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
      {request.kind === "tool" && <ProposedCall name={name} request={request} chatId={chatId} answer={answer} />}
      {request.kind === "question" && <Questions name={name} questions={request.questions} answer={answer} />}
      {request.kind === "trust" && (
        <TrustQuestion setup={request} decide={(trusted) => answer({ decision: trusted ? "allow" : "deny" })} />
      )}
      {request.kind === "plan" && (
        <>
          <Markdown text={request.plan} />
          <Decision allowLabel="Approve plan" denyLabel="Keep planning" name={name} answer={answer} />
        </>
      )}
    </fieldset>
  );
}

interface ProposedCallProps {
  name: string;
  request: ToolRequest;
  chatId: string;
  answer: Answer;
}

function ProposedCall({ name, request, chatId, answer }: ProposedCallProps): ReactNode {
  const { tool, input, rules } = request;
  const folder = useProject(useChat(chatId).data?.projectId)?.path ?? "";
  const view = viewOf({ name: tool, input, output: null, isError: false, folder, isProposed: true });
  return (
    <>
      <p className="-mt-1.5 flex gap-2 wrap-anywhere">
        <view.icon className="mt-0.5 text-muted" />
        <span>
          <span className="mr-1 font-medium">{view.verb}</span> {view.subject !== Object(input).command && view.subject}
        </span>
        <span className="ml-auto shrink-0 text-xs text-muted">{view.outcome}</span>
      </p>
      <div className="card divide-y overflow-hidden empty:hidden">{view.body}</div>
      <Decision name={name} allowLabel="Allow" denyLabel="Deny" offersAlways={rules.length > 0} answer={answer} />
      <p className="text-xs text-muted wrap-anywhere empty:hidden">{describeAlways(request)}</p>
    </>
  );
}

function describeAlways(request: ToolRequest): ReactNode {
  const { rules, whyNoRule } = request;
  if (rules.length === 0) return whyNoRule && `It cannot be always allowed. ${whyNoRule}`;
  if (allowsExactCommand(request)) return "“Always allow” adds this exact command to the project’s rules.";
  return (
    <>
      “Always allow” adds <code className="font-mono">{rules.join(", ")}</code> to the project’s rules.
    </>
  );
}
