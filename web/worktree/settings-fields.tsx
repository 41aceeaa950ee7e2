import type { ReactNode } from "react";
import type { Project } from "../../src/chat/project.ts";
import { Checkbox, Field, Select } from "../ui/form.tsx";
import type { Edits } from "../ui/unsaved.ts";
import { branchChoices, useBaseBranches } from "./branches.ts";

export function WorktreeFields({ shown, change }: Edits<Project>): ReactNode {
  const base = shown.worktreeBase ?? "";
  const choices = branchChoices(useBaseBranches(shown.id), base);
  return (
    <div className="space-y-4">
      <Checkbox
        label="Start new chats in a worktree"
        hint="Each gets a git checkout of its own, with the ignored files that .worktreeinclude lists."
        checked={shown.startInWorktree}
        onChange={(startInWorktree) => change({ startInWorktree })}
      />
      <Select
        label="Base branch"
        name="worktreeBase"
        choices={[{ value: "", label: "The one that is checked out" }, ...choices]}
        value={base}
        onChange={(chosen) => change({ worktreeBase: chosen || null })}
      />
      <Field label="Setup command" name="setupCommand" hint="Runs once in each new worktree, before its first turn.">
        {(field) => (
          <textarea
            {...field}
            rows={2}
            spellCheck={false}
            autoCapitalize="none"
            className={`${field.className} font-mono text-xs`}
            placeholder="npm ci"
            value={shown.setupCommand ?? ""}
            onChange={({ target }) => change({ setupCommand: target.value || null })}
          />
        )}
      </Field>
    </div>
  );
}
