import type { ReactNode } from "react";
import type { NewToken } from "../../src/chat/token.ts";
import { useProjects } from "../api/queries.ts";
import { Checkbox, Field, Form, SubmitButton } from "../ui/form.tsx";
import { useEdits } from "../ui/unsaved.ts";

const blankToken: Required<NewToken> = { name: "", readOnly: false, projectIds: null };

export function TokenForm({ make }: { make: (token: NewToken) => Promise<unknown> }): ReactNode {
  const { shown, change, forget } = useEdits("new-token", blankToken);
  const projects = useProjects().data ?? [];
  const { name, readOnly } = shown;
  // A project may have been deleted since it was ticked.
  const projectIds = shown.projectIds?.filter((id) => projects.some((project) => project.id === id)) ?? null;
  const setProjectIds = (ids: string[] | null): void => change({ projectIds: ids });
  return (
    <Form className="space-y-4" submit={() => make({ name, readOnly, projectIds }).then(forget)}>
      <Field label="Name" name="name" hint="Shown on every turn that it starts.">
        {(field) => (
          <input {...field} required value={name} onChange={({ target }) => change({ name: target.value })} />
        )}
      </Field>
      <Checkbox
        label="Read only"
        hint="It can send and change nothing."
        checked={readOnly}
        onChange={(readOnly) => change({ readOnly })}
      />
      <Checkbox
        label="Only some projects"
        hint="It sees nothing of the others."
        checked={projectIds !== null}
        onChange={(isLimited) => setProjectIds(isLimited ? [] : null)}
      />
      {projectIds && (
        <fieldset aria-label="Projects" className="ml-6.5 min-w-0 space-y-2 wrap-anywhere">
          {projects.map(({ id, name, path }) => (
            <Checkbox
              key={id}
              label={name}
              hint={path}
              checked={projectIds.includes(id)}
              onChange={(isIn) => setProjectIds(isIn ? [...projectIds, id] : projectIds.filter((each) => each !== id))}
            />
          ))}
        </fieldset>
      )}
      <SubmitButton look="primary" disabled={projectIds?.length === 0}>
        Make token
      </SubmitButton>
    </Form>
  );
}
