import { useQuery } from "@tanstack/react-query";
import { ArrowRight, GitBranch, GitMerge } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { MergePreview } from "../../src/chat/merge.ts";
import { plural } from "../../src/wording/amounts.ts";
import { describeMerged, describeMergePreview } from "../../src/wording/merges.ts";
import { api, unwrap } from "../api/client.ts";
import { fromDisk, useActivity } from "../files/place.ts";
import { panelHref } from "../panel/address.ts";
import { showChat } from "../panel/show-chat.ts";
import { TrustNotice } from "../projects/trust.tsx";
import { Field, Form, Select, SubmitButton } from "../ui/form.tsx";
import { Empty, ErrorNotice, Notice, Spinner } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";
import { useEdits } from "../ui/unsaved.ts";
import { useBaseBranches } from "../worktree/branches.ts";
import { ActionButton, FinishButton, refreshMerge } from "./actions.tsx";
import { PullRequestSection } from "./pull-request.tsx";

const route = api.chats[":id"].merge;

const methods = [
  { value: "merge", label: "Merge", hint: "Keeps each commit." },
  { value: "squash", label: "Squash", hint: "Makes one commit of them all." },
] as const;

export default function MergeTab({ chat }: { chat: Chat }): ReactNode {
  if (chat.checkout) return <BranchMerge chat={chat} />;
  return (
    <Empty icon={GitMerge} title="Nothing to merge">
      This chat works in the project’s own folder, and not in a worktree.
    </Empty>
  );
}

function BranchMerge({ chat }: { chat: Chat }): ReactNode {
  const { id, projectId, checkout } = chat;
  const [base, setBase] = useState<string>();
  const moves = `${useActivity({ projectId })} ${checkout?.ahead} ${checkout?.behind}`;
  const { data, error, refetch } = useQuery({
    queryKey: ["merge", id, "preview", base, moves],
    queryFn: () => unwrap(route.$get({ param: { id }, query: { base } })),
    placeholderData: (last) => last,
    refetchOnWindowFocus: true,
    ...fromDisk,
  });
  const shownBase = base ?? data?.base ?? checkout?.baseBranch ?? "";
  const local = useBaseBranches(projectId)?.local ?? [];
  const bases = [...new Set([...local, shownBase])].filter((name) => name && name !== checkout?.branch);
  return (
    <div className="min-h-0 flex-1 overflow-y-auto">
      <div className="mx-auto max-w-2xl space-y-6 p-4">
        <section aria-label="Merge" className="space-y-3">
          <div className="flex flex-wrap items-center gap-2 font-medium">
            <GitBranch className="text-muted" />
            <h2 className="min-w-0 wrap-anywhere">{checkout?.branch ?? "No branch"}</h2>
            <ArrowRight className="text-muted" />
            <select
              aria-label="Merge into"
              className="field field-sizing-content w-auto! max-w-48 truncate"
              value={shownBase}
              onChange={({ target }) => setBase(target.value)}
            >
              {shownBase === "" && <option value="">Choose a branch</option>}
              {bases.map((name) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </div>
          <TrustNotice projectId={projectId} />
          {error && <ErrorNotice error={error} retry={refetch} />}
          {!error && (data ? <Preview id={id} preview={data} retry={refetch} /> : <Spinner label="Loading" />)}
        </section>
        <PullRequestSection
          id={id}
          base={base}
          moves={moves}
          hasWork={data?.state !== "empty" && data?.state !== "merged"}
        />
      </div>
    </div>
  );
}

function Preview({
  id,
  preview,
  retry,
}: {
  id: string;
  preview: MergePreview;
  retry: () => Promise<unknown>;
}): ReactNode {
  const { state, base, behind, commits, uncommitted, conflicts, refusal } = preview;
  const request = { param: { id }, json: { base } };
  if (state === "conflict") {
    return (
      <>
        <Notice tone="warn" detail={describeMergePreview(preview)} remedy="Nothing was changed.">
          <ActionButton look="primary" run={() => unwrap(route.resolve.$post(request)).then(() => showChat(id))}>
            Ask the agent to resolve it
          </ActionButton>
        </Notice>
        {conflicts.length > limits.namesInSentence && <Items title="Conflicts" items={conflicts} />}
      </>
    );
  }
  async function update(): Promise<void> {
    showToast({ text: describeMerged(await unwrap(route.update.$post(request)).finally(() => refreshMerge(id))) });
  }
  return (
    <>
      <p role="status">
        {describeMergePreview(preview)}{" "}
        {state === "ready" && (
          <Link href={panelHref(id, "review")} replace className="link">
            See the diff
          </Link>
        )}
      </p>
      {state === "ready" && <Items title="Commits" items={commits} />}
      <Items title="Committed first" items={uncommitted} />
      {refusal && (
        <Notice tone="warn" {...refusal}>
          <ActionButton run={retry}>Check again</ActionButton>
        </Notice>
      )}
      {state === "ready" && !refusal && <MergeForm id={id} preview={preview} />}
      {state === "merged" && <FinishButton id={id} />}
      {behind > 0 && (
        <div className="flex flex-wrap items-center gap-2 text-muted">
          <p className="min-w-0 flex-1 basis-48 wrap-anywhere">
            {base} has {plural(behind, "newer commit")}.
          </p>
          <ActionButton className="max-w-full text-ink" run={update}>
            <span className="truncate">Update from {base}</span>
          </ActionButton>
        </div>
      )}
    </>
  );
}

function Items({ title, items }: { title: string; items: string[] }): ReactNode {
  const shown = items.slice(0, limits.mergeListItems);
  if (items.length === 0) return null;
  return (
    <div className="rounded-lg border bg-panel px-3 py-2">
      <h3 className="text-xs font-medium text-muted">{title}</h3>
      <p className="whitespace-pre-line wrap-anywhere">{shown.join("\n")}</p>
      {items.length > shown.length && <p className="text-muted">and {items.length - shown.length} more</p>}
    </div>
  );
}

function MergeForm({ id, preview }: { id: string; preview: MergePreview }): ReactNode {
  const drafted = { method: "merge" as "merge" | "squash", message: preview.message };
  const { shown, changes, change, forget } = useEdits(`merge:${id}`, drafted);
  const makesCommit = shown.method === "squash" || preview.uncommitted.length > 0;
  async function submit(): Promise<void> {
    const json = { base: preview.base, method: shown.method, message: makesCommit ? changes.message : undefined };
    const merged = await unwrap(route.$post({ param: { id }, json })).finally(() => refreshMerge(id));
    forget();
    showToast({ text: describeMerged(merged) });
  }
  return (
    <Form submit={submit} className="space-y-3">
      <Select label="Method" choices={methods} value={shown.method} onChange={(method) => change({ method })} />
      {makesCommit && (
        <Field label="Commit message" name="message">
          {(attributes) => (
            <textarea
              {...attributes}
              rows={2}
              value={shown.message}
              onChange={({ target }) => change({ message: target.value })}
            />
          )}
        </Field>
      )}
      <SubmitButton look="primary" className="max-w-full">
        <GitMerge />
        <span className="truncate">
          {shown.method === "squash" ? "Squash" : "Merge"} into {preview.base}
        </span>
      </SubmitButton>
    </Form>
  );
}
