import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import type { Chat, PromotionTarget } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { MovePreview } from "../../src/chat/move-preview.ts";
import { api, unwrap } from "../api/client.ts";
import { noteChat } from "../api/live-lists.ts";
import { useProjects } from "../api/queries.ts";
import { closeOverlay } from "../app/overlay.ts";
import { fromDisk } from "../files/place.ts";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { Checkbox, Field, Select } from "../ui/form.tsx";
import { showToast } from "../ui/toasts.tsx";
import { useEdits, useUnsaved } from "../ui/unsaved.ts";
import { branchChoices, useBaseBranches } from "../worktree/branches.ts";
import { MoveSummary } from "./move-preview.tsx";

interface MoveDialogProps {
  kind: "promote" | "move" | "worktree";
  chat: Chat;
}

export default function MoveDialog({ kind, chat }: MoveDialogProps): ReactNode {
  if (kind === "worktree") return chat.worktree ? <LeaveWorktree chat={chat} /> : <AddWorktree chat={chat} />;
  return kind === "promote" ? <Promote chat={chat} /> : <Move chat={chat} />;
}

const route = api.chats[":id"];

function noteMoved({ keptFolders = [], ...chat }: Chat): void {
  noteChat(chat);
  if (keptFolders.length > 0) showToast({ text: `Files were kept in ${keptFolders.join(", ")}`, staysOpen: true });
}

function WhatStays({ id }: { id: string }): ReactNode {
  const queryFn = (): Promise<MovePreview> => unwrap(route.move.preview.$get({ param: { id } }));
  return <MoveSummary query={useQuery({ queryKey: ["move", id], queryFn, retry: false, ...fromDisk })} />;
}

function WhatComes({ id, path, files }: { id: string } & PromotionTarget): ReactNode {
  const [settled, setSettled] = useState(path);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(path), limits.typingPauseMs);
    return () => clearTimeout(timer);
  }, [path]);
  const json = { path: settled, files };
  const query = useQuery({
    queryKey: ["promotion", id, json],
    queryFn: () => unwrap(route.promote.preview.$post({ param: { id }, json })),
    placeholderData: keepPreviousData,
    retry: false,
    ...fromDisk,
  });
  return <MoveSummary query={query} />;
}

function Promote({ chat: { id, title } }: { chat: Chat }): ReactNode {
  const { shown, change, forget } = useEdits(`promote:${id}`, { name: title ?? "", path: "", files: true });
  const { name, path, files } = shown;
  const json = { name, path: path.trim() || undefined, files };
  const run = (): Promise<void> =>
    unwrap(route.promote.$post({ param: { id }, json }))
      .then(noteMoved)
      .then(forget);
  return (
    <ConfirmDialog title="Promote to a project" action="Promote" run={run} onClose={closeOverlay}>
      <p className="text-muted">The chat keeps its history, and takes its work and its limits along.</p>
      <Field label="Project name" name="name">
        {(field) => (
          <input
            {...field}
            required
            maxLength={limits.labelChars}
            value={name}
            onChange={({ target }) => change({ name: target.value })}
          />
        )}
      </Field>
      <Field label="Folder" name="path" hint="Leave it empty for a new notebook folder.">
        {(field) => (
          <input
            {...field}
            autoCapitalize="none"
            spellCheck={false}
            value={path}
            onChange={({ target }) => change({ path: target.value })}
          />
        )}
      </Field>
      <Checkbox
        label="Copy the chat’s files"
        hint="No file is overwritten."
        checked={files}
        onChange={(files) => change({ files })}
      />
      <WhatComes id={id} path={json.path} files={files} />
    </ConfirmDialog>
  );
}

function Move({ chat }: { chat: Chat }): ReactNode {
  const [chosen, setProjectId, forget] = useUnsaved(`move:${chat.id}`, chat.projectId);
  const choices = (useProjects().data ?? []).map(({ id, name, path }) => ({ value: id, label: name, hint: path }));
  const projectId = choices.some(({ value }) => value === chosen) ? chosen : chat.projectId;
  const run = (): Promise<void> =>
    unwrap(route.move.$post({ param: { id: chat.id }, json: { projectId } }))
      .then(noteMoved)
      .then(forget);
  return (
    <ConfirmDialog title="Move to another project" action="Move" run={run} onClose={closeOverlay}>
      <p className="text-muted">
        The chat keeps its history, and works in that project’s folder from its next turn on.
      </p>
      <Select label="Project" choices={choices} value={projectId} onChange={setProjectId} />
      <WhatStays id={chat.id} />
    </ConfirmDialog>
  );
}

function AddWorktree({ chat: { id, projectId } }: { chat: Chat }): ReactNode {
  const branches = useBaseBranches(projectId);
  const [base, setBase] = useState<string>();
  const shownBase = base ?? branches?.default;
  const [branch, setBranch, forget] = useUnsaved(`worktree:${id}`, `throughline/${id.slice(0, 8)}`);
  const run = (): Promise<void> =>
    unwrap(route.worktree.$post({ param: { id }, json: { branch, base } }))
      .then(noteChat)
      .then(forget);
  return (
    <ConfirmDialog title="Work in a worktree" action="Make the worktree" run={run} onClose={closeOverlay}>
      <p className="text-muted">
        The chat gets a checkout of its own, so it disturbs neither you nor other chats. Changes that are not committed
        stay behind.
      </p>
      <Field label="Branch" name="branch" hint="A new one, or one that exists.">
        {(field) => (
          <input
            {...field}
            required
            autoCapitalize="none"
            spellCheck={false}
            value={branch}
            onChange={({ target }) => setBranch(target.value)}
          />
        )}
      </Field>
      {shownBase && (
        <Select label="Starts from" choices={branchChoices(branches, shownBase)} value={shownBase} onChange={setBase} />
      )}
    </ConfirmDialog>
  );
}

function LeaveWorktree({ chat: { id } }: { chat: Chat }): ReactNode {
  const run = (): Promise<void> => unwrap(route.worktree.$delete({ param: { id } })).then(noteMoved);
  return (
    <ConfirmDialog title="Leave the worktree" action="Leave it" run={run} onClose={closeOverlay}>
      <p className="text-muted">The chat goes back to its project’s folder.</p>
      <WhatStays id={id} />
    </ConfirmDialog>
  );
}
