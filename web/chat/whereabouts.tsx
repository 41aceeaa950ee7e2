import { FileDiff, FolderGit2, FolderOpen } from "lucide-react";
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

export function TerminalNotice({ chat: { id, inTerminal } }: { chat: Chat }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  if (!inTerminal) return null;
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
