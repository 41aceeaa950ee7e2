import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Project } from "../../src/chat/project.ts";
import { api, unwrap } from "../api/client.ts";
import { noteProject } from "../api/live-lists.ts";
import { startChat } from "../chats/actions.ts";
import { Button } from "../ui/button.tsx";
import { Field } from "../ui/form.tsx";
import { ErrorNotice, Spinner } from "../ui/notice.tsx";
import { Section } from "../ui/page.tsx";

/** The ways to start that need no folder of the user's. */
export function OtherStarts(): ReactNode {
  const scratch = useAdding(() => unwrap(api.projects.scratch.$post()));
  return (
    <Section title="Or start another way">
      <div className="space-y-4">
        <OneFieldForm
          label="Git URL"
          hint="Cloned on the server, with its git login. Clone only what you trust."
          action="Clone"
          add={(url) => unwrap(api.projects.$post({ json: { url } }))}
        />
        <OneFieldForm
          label="Notebook name"
          hint="A new, empty folder that Throughline keeps for you."
          action="Start a notebook"
          add={(name) => unwrap(api.projects.$post({ json: { name } }))}
        />
        <div className="flex flex-wrap items-center gap-3">
          <Button disabled={scratch.isPending} onClick={() => scratch.mutate()}>
            Start a scratch chat
          </Button>
          <p className="flex-1 basis-64 text-xs text-muted">
            It belongs nowhere yet, and can be promoted to a project later.
          </p>
        </div>
        {scratch.error && <ErrorNotice error={scratch.error} />}
      </div>
    </Section>
  );
}

/** Adds a project and opens a chat in it. The caller shows an error in its form, so there is no toast. */
export function useAdding(add: () => Promise<Project>): UseMutationResult<Project, Error, void> {
  return useMutation({
    mutationFn: add,
    onSuccess: async (project) => {
      await startChat(project.id);
      noteProject(project);
    },
    onError: undefined,
  });
}

interface OneFieldFormProps {
  label: string;
  hint: string;
  action: string;
  add: (text: string) => Promise<Project>;
}

function OneFieldForm({ label, hint, action, add }: OneFieldFormProps): ReactNode {
  const [text, setText] = useState("");
  const adding = useAdding(() => add(text));
  return (
    <form
      className="space-y-2"
      onSubmit={(event) => {
        event.preventDefault();
        adding.mutate();
      }}
    >
      <Field label={label} hint={hint}>
        {(field) => (
          <div className="flex items-center gap-2">
            <input
              {...field}
              autoCapitalize="none"
              spellCheck={false}
              value={text}
              onChange={({ target }) => setText(target.value)}
            />
            <Button type="submit" disabled={text.trim() === "" || adding.isPending}>
              {adding.isPending && <Spinner label="Working" />} {action}
            </Button>
          </div>
        )}
      </Field>
      {adding.error && <ErrorNotice error={adding.error} />}
    </form>
  );
}
