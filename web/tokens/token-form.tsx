import { type ReactNode, useState } from "react";
import type { NewToken } from "../../src/chat/token.ts";
import { useProjects } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox, Field } from "../ui/form.tsx";

export function TokenForm({ isBusy, onSubmit }: { isBusy: boolean; onSubmit: (token: NewToken) => void }): ReactNode {
  const [name, setName] = useState("");
  const [readOnly, setReadOnly] = useState(false);
  const [projectIds, setProjectIds] = useState<string[] | null>(null);
  const projects = useProjects().data ?? [];
  return (
    <form
      className="space-y-4"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit({ name, readOnly, projectIds });
      }}
    >
      <Field label="Name" hint="Shown on every turn that it starts.">
        {(field) => <input {...field} required value={name} onChange={({ target }) => setName(target.value)} />}
      </Field>
      <Checkbox label="Read only" hint="It can send and change nothing." checked={readOnly} onChange={setReadOnly} />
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
      <Button type="submit" look="primary" disabled={isBusy || projectIds?.length === 0}>
        Make token
      </Button>
    </form>
  );
}
