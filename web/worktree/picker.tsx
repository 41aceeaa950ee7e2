import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { branchChoices, useBaseBranches } from "./branches.ts";
import { chooseWorktree, type WorktreeChoice } from "./choice.ts";

export default function WorktreePicker({ chat, choice }: { chat: Chat; choice: WorktreeChoice }): ReactNode {
  const branches = useBaseBranches(chat.projectId);
  if (!choice.isOn && !branches?.items.length) return null;
  const base = choice.base ?? branches?.default ?? "";
  return (
    <div className="mb-1.5 flex min-h-8 items-center gap-2 px-1 text-muted pointer-coarse:min-h-11">
      <label className="flex shrink-0 items-center gap-2 self-stretch" title="The chat gets a checkout of its own">
        <input
          type="checkbox"
          className="size-4 accent-accent"
          checked={choice.isOn}
          onChange={({ target }) => chooseWorktree(chat.id, { ...choice, isOn: target.checked })}
        />
        Worktree
      </label>
      {choice.isOn && (
        <>
          from
          <select
            aria-label="Base branch"
            className="field w-auto max-w-64 min-w-0 truncate field-sizing-content"
            value={base}
            onChange={({ target }) => chooseWorktree(chat.id, { isOn: true, base: target.value || undefined })}
          >
            {!branches?.default && <option value="">the present commit</option>}
            {branchChoices(branches, base).map(({ value }) => (
              <option key={value}>{value}</option>
            ))}
          </select>
        </>
      )}
    </div>
  );
}
