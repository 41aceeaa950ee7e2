import { FileDiff, FolderGit2, FolderOpen, GitBranch, SquareTerminal } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { api, unwrap } from "../api/client.ts";
import { panelHref } from "../panel/address.ts";
import { Button, buttonClass } from "../ui/button.tsx";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { Notice } from "../ui/notice.tsx";

export function WorkspaceLinks({ chat }: { chat: Chat }): ReactNode {
  const files = chat.worktree ? "Files in its worktree" : "Files";
  return (
    <>
      <Link href={panelHref(chat.id, "review")} aria-label="Review" title="Review" className={buttonClass("quiet")}>
        <FileDiff />
      </Link>
      <Link href={panelHref(chat.id, "files")} aria-label={files} title={files} className={buttonClass("quiet")}>
        {chat.worktree ? <FolderGit2 className="text-accent" /> : <FolderOpen />}
      </Link>
    </>
  );
}

export function TerminalNotice({ chat: { id, inTerminal, followed } }: { chat: Chat }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  if (!inTerminal) return followed && <FollowedNote {...followed} />;
  return (
    <Notice
      tone="warn"
      detail="This chat is open in a terminal."
      remedy="What you send waits until Claude Code ends there."
    >
      <Button onClick={() => setAsking(true)}>Take it back</Button>
      {isAsking && (
        <ConfirmDialog
          title="End Claude Code in the terminal?"
          action="End it"
          run={() => unwrap(api.chats[":id"].terminal.$delete({ param: { id } }))}
          onClose={() => setAsking(false)}
        >
          <p>It is stopped at once, and what was said there joins this chat.</p>
        </ConfirmDialog>
      )}
    </Notice>
  );
}

function FollowedNote({ program, running, diverged }: NonNullable<Chat["followed"]>): ReactNode {
  if (!running && !diverged) return null;
  const Icon = running ? SquareTerminal : GitBranch;
  return (
    <p role="status" className="flex gap-2 px-1 text-xs text-muted">
      <Icon className="size-3.5 shrink-0 text-accent" />
      <span>
        {running && <span className="text-ink">Running in a terminal, in {program}. </span>}
        {diverged
          ? `This chat went on both here and in ${program}. Each side is a branch: switch at the top.`
          : "What you send goes on from here, and does not reach the terminal."}
      </span>
    </p>
  );
}
