import { useQuery } from "@tanstack/react-query";
import { CircleCheck, CircleDashed, CircleMinus, CircleX, GitPullRequest, Upload } from "lucide-react";
import type { ReactNode } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { Feedback, PullRequest, PullRequestStatus } from "../../src/chat/merge.ts";
import { plural } from "../../src/wording/amounts.ts";
import { describePullRequestState, describePushed } from "../../src/wording/merges.ts";
import { api, unwrap } from "../api/client.ts";
import { fromDisk } from "../files/place.ts";
import { showChat } from "../panel/show-chat.ts";
import { Checkbox, Field, Form, SubmitButton } from "../ui/form.tsx";
import { Notice, Spinner, Wording } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";
import { useEdits } from "../ui/unsaved.ts";
import { ActionButton, FinishButton, refreshMerge } from "./actions.tsx";

const route = api.chats[":id"]["pull-request"];

const checkIcons = {
  pending: <CircleDashed role="img" aria-label="Pending" className="text-warn" />,
  passed: <CircleCheck role="img" aria-label="Passed" className="text-good" />,
  failed: <CircleX role="img" aria-label="Failed" className="text-bad" />,
  skipped: <CircleMinus role="img" aria-label="Skipped" className="text-muted" />,
};

interface SectionProps {
  id: string;
  base: string | undefined;
  /** This changes whenever the branch may have. */
  moves: string;
  hasWork: boolean;
}

export function PullRequestSection({ id, base, moves, hasWork }: SectionProps): ReactNode {
  const { data, error } = useQuery({
    queryKey: ["merge", id, "pull-request", moves],
    queryFn: () => unwrap(route.$get({ param: { id } })),
    placeholderData: (last) => last,
    refetchInterval: limits.pullRequestPollMs,
    refetchOnWindowFocus: true,
    ...fromDisk,
  });
  // What keeps the worktree from being read is shown above.
  if (!data) return !error && <Spinner label="Loading the pull request" />;
  const { remote, isPushed, missing, draft, pullRequest } = data;
  const isOpen = pullRequest?.state === "open" || pullRequest?.state === "draft";
  const isDone = pullRequest?.state === "merged" && pullRequest.commit === data.commit;
  if (!hasWork && !pullRequest) return null;
  async function push(): Promise<void> {
    const pushing = unwrap(api.chats[":id"].push.$post({ param: { id }, json: {} }));
    showToast({ text: describePushed(await pushing.finally(() => refreshMerge(id))) });
  }
  return (
    <section aria-label="Pull request" className="space-y-3 border-t pt-4">
      <div className="flex min-h-8 items-center gap-2">
        <GitPullRequest className="text-muted" />
        <h2 className="flex-1 font-medium">Pull request</h2>
        {remote && isPushed && <p className="text-muted">Pushed to {remote}</p>}
        {remote && !isPushed && !isDone && (
          <ActionButton run={push}>
            <Upload /> Push to {remote}
          </ActionButton>
        )}
      </div>
      {missing && remote && <Notice tone="warn" {...missing} />}
      {missing && !remote && (
        <p className="text-muted">
          {missing.detail} <Wording text={missing.remedy} />
        </p>
      )}
      {pullRequest && <Details id={id} pullRequest={pullRequest} />}
      {isDone && hasWork && <FinishButton id={id} />}
      {!missing && !isOpen && !isDone && hasWork && <OpenForm id={id} base={base} drafted={draft} />}
    </section>
  );
}

function Details({ id, pullRequest }: { id: string; pullRequest: PullRequest }): ReactNode {
  const { number, url, title, checks, comments } = pullRequest;
  const send = (json: Feedback) => () => unwrap(route.feedback.$post({ param: { id }, json })).then(() => showChat(id));
  return (
    <>
      <p className="wrap-anywhere">
        <a href={url} target="_blank" rel="noreferrer" className="link font-medium">
          #{number} {title}
        </a>{" "}
        <span className="text-muted">({describePullRequestState(pullRequest)})</span>
      </p>
      <ul aria-label="Checks" className="divide-y rounded-lg border bg-panel empty:hidden">
        {checks.map((check) => (
          <li key={check.id} className="flex min-h-11 items-center gap-2 px-3 py-1">
            {checkIcons[check.state]}
            <a
              href={check.url ?? undefined}
              target="_blank"
              rel="noreferrer"
              className="min-w-0 flex-1 content-center wrap-anywhere"
            >
              {check.name}
            </a>
            {check.state === "failed" && (
              <ActionButton run={send({ of: "checks", check: check.id })}>Send to the agent</ActionButton>
            )}
          </li>
        ))}
      </ul>
      {comments > 0 && (
        <ActionButton run={send({ of: "comments" })}>Send {plural(comments, "comment")} to the agent</ActionButton>
      )}
    </>
  );
}

interface OpenFormProps extends Pick<SectionProps, "id" | "base"> {
  drafted: PullRequestStatus["draft"];
}

function OpenForm({ id, base, drafted }: OpenFormProps): ReactNode {
  const { shown, change, forget } = useEdits(`pull-request:${id}`, { ...drafted, draft: false });
  async function submit(): Promise<void> {
    const { number } = await unwrap(route.$post({ param: { id }, json: { ...shown, base } })).finally(() =>
      refreshMerge(id),
    );
    forget();
    showToast({ text: `Opened pull request #${number}.` });
  }
  return (
    <Form submit={submit} className="space-y-3">
      <Field label="Title" name="title">
        {(attributes) => (
          <input {...attributes} value={shown.title} onChange={({ target }) => change({ title: target.value })} />
        )}
      </Field>
      <Field label="Description" name="body">
        {(attributes) => (
          <textarea
            {...attributes}
            rows={4}
            value={shown.body}
            onChange={({ target }) => change({ body: target.value })}
          />
        )}
      </Field>
      <Checkbox
        label="Draft"
        hint="Not ready for review yet."
        checked={shown.draft}
        onChange={(draft) => change({ draft })}
      />
      <SubmitButton>Push and open a pull request</SubmitButton>
    </Form>
  );
}
