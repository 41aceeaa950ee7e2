import { FileDiff, GitCommitHorizontal, SendHorizontal } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import { shorten } from "../../src/base/text.ts";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { nameSome, plural } from "../../src/wording/amounts.ts";
import { LastRestore } from "../changes/last-restore.tsx";
import { useCheckpoints } from "../changes/turn-changes.tsx";
import { useFeedState } from "../feed/context.tsx";
import { runningTurnOf } from "../feed/state.ts";
import { useActivity } from "../files/place.ts";
import { send } from "../outbox/outbox.ts";
import { showChat } from "../panel/show-chat.ts";
import { TrustNotice } from "../projects/trust.tsx";
import { Button } from "../ui/button.tsx";
import { Empty, Notice } from "../ui/notice.tsx";
import { CommentCard } from "./comment-card.tsx";
import { place as placeComment, promptOf } from "./comments.ts";
import { CommitForm, StatusNotices, statusOf, useCommitTicks } from "./commit.tsx";
import { DiffView } from "./diff-view.tsx";
import { LastRevert, useRevert } from "./revert.tsx";
import { parsePatch } from "./rows.ts";
import { useComments } from "./use-comments.ts";
import { type Diff, type Scope, useDiff } from "./use-diff.ts";

/** The address says which diff is shown, with `turn` or `of`, and `file` says where to start. */
export function ReviewTab({ chat }: { chat: Chat }): ReactNode {
  const [params, setParams] = useSearchParams();
  const scope = scopeOf(params, chat);
  const place = { projectId: chat.projectId, chatId: chat.id };
  const progress = useFeedState((feed) => `${feed.messages.at(-1)?.id} ${runningTurnOf(feed)?.id}`);
  const diff = useDiff(place, scope, `${progress} ${useActivity(place)}`);
  const comments = useComments(chat.id);
  const revert = useRevert(chat.id, scope, diff);
  const ticks = useCommitTicks(place);
  const status = statusOf(diff);
  const show = (next: Record<string, string>): void => setParams(next, { replace: true });

  const fileOf = (path: string) => diff.files.find((file) => file.path === path);
  const written = comments.all.filter(({ text }) => text.trim() !== "");
  const strays = diff.isWhole || diff.error ? comments.all.filter(({ path }) => !fileOf(path)) : [];
  function sendComments(): void {
    const placed = written.map((comment) => {
      const file = fileOf(comment.path);
      return placeComment(comment, file && { ...file, rows: parsePatch(file.patch ?? "") });
    });
    send({ chatId: chat.id, text: promptOf(placed), files: [], steer: false });
    comments.clear();
    showChat(chat.id);
  }
  const offersCommit = scope.of !== "uncommitted" && diff.files.length > 0;
  const name = `${chat.id}:${scope.turnId ?? scope.of}`;

  return (
    <>
      <DiffView
        name={name}
        diff={diff}
        title={<ScopePicker chat={chat} scope={scope} diff={diff} onChange={show} />}
        startAt={params.get("file")}
        actions={{ place, comments, revert, ticks: status && ticks }}
      >
        <LastRestore chatId={chat.id} />
        {status && <TrustNotice projectId={chat.projectId} />}
        {strays.length > 0 && (
          <div className="-mx-3 -space-y-px">
            {strays.map((comment) => (
              <CommentCard key={comment.id} placed={placeComment(comment, undefined)} comments={comments} />
            ))}
          </div>
        )}
        {status ? <StatusNotices status={status} /> : <Notices chatId={chat.id} scope={scope} diff={diff} />}
      </DiffView>
      <LastRevert chatId={chat.id} refetch={diff.refetch} />
      {(offersCommit || written.length > 0) && (
        <div className="flex shrink-0 items-center justify-end gap-2 border-t p-2">
          {written.length === 0 && (
            <p className="mr-auto pl-1 text-xs text-muted">Choose a line’s number to comment on it.</p>
          )}
          {offersCommit && (
            <Button onClick={() => show({ of: "uncommitted" })}>
              <GitCommitHorizontal /> Commit…
            </Button>
          )}
          {written.length > 0 && (
            <Button look="primary" disabled={!diff.isWhole && !diff.error} onClick={sendComments}>
              <SendHorizontal /> Send {plural(written.length, "comment")}
            </Button>
          )}
        </div>
      )}
      {status && <CommitForm place={place} status={status} refetch={diff.refetch} />}
    </>
  );
}

function scopeOf(params: URLSearchParams, { worktree }: Chat): Scope {
  const turnId = params.get("turn");
  if (turnId) return { of: "turn", turnId };
  const of = (["chat", "branch", "uncommitted"] as const).find((each) => each === params.get("of"));
  return { of: of ?? (worktree ? "branch" : "chat") };
}

interface ScopePickerProps {
  chat: Chat;
  scope: Scope;
  diff: Diff;
  onChange: (params: Record<string, string>) => void;
}

function ScopePicker({ chat, scope, diff: { changes }, onChange }: ScopePickerProps): ReactNode {
  const turns = new Map(
    useCheckpoints(chat.id).map(({ turnId, prompt }, index) => [
      turnId,
      `${index + 1}. ${shorten(prompt, limits.derivedTitleChars) || "A turn that the agent started"}`,
    ]),
  );
  const runningId = useFeedState((feed) => runningTurnOf(feed)?.id);
  if (runningId) turns.set(runningId, "The running turn");
  if (scope.turnId && !turns.has(scope.turnId)) turns.set(scope.turnId, "One turn");
  const base = changes && "base" in changes ? changes.base : chat.checkout?.baseBranch;
  return (
    <select
      aria-label="Changes to show"
      className="field w-auto! max-w-64 truncate font-medium"
      value={scope.turnId ?? scope.of}
      onChange={({ target: { value } }) => onChange(turns.has(value) ? { turn: value } : { of: value })}
    >
      <option value="chat">This chat</option>
      <option value="branch">{base ? `Branch against ${base}` : "Branch"}</option>
      <option value="uncommitted">Uncommitted</option>
      {turns.size > 0 && (
        <optgroup label="Turns">
          {[...turns].map(([id, label]) => (
            <option key={id} value={id}>
              {label}
            </option>
          ))}
        </optgroup>
      )}
    </select>
  );
}

function Notices({ chatId, scope, diff: { changes } }: { chatId: string; scope: Scope; diff: Diff }): ReactNode {
  const problem = useCheckpoints(chatId).findLast((each) => each.problem)?.problem;
  const uncertain = changes?.files.filter((file) => file.uncertain).map(({ path }) => path) ?? [];
  return (
    <>
      {problem && scope.of === "chat" && (
        <Notice tone="warn" detail="Some turns have no checkpoint." remedy={problem} />
      )}
      {uncertain.length > 0 && (
        <Notice
          tone="warn"
          detail={`These may be someone else’s changes: ${nameSome(uncertain)}.`}
          remedy="They were made while a turn was at work, and it cannot be told by whom."
        />
      )}
      {changes?.files.length === 0 && (
        <Empty icon={FileDiff} title="No file changed">
          What the agent changes shows up here while it works.
        </Empty>
      )}
    </>
  );
}
