import { type ReactNode, useState } from "react";
import { splitEvents } from "../../src/wording/trigger.ts";
import { Field } from "../ui/form.tsx";

interface GitHubEventsFieldProps {
  events: string[] | null;
  onChange: (events: string[] | null) => void;
}

export function GitHubEventsField({ events, onChange }: GitHubEventsFieldProps): ReactNode {
  const listed = events?.join(", ") ?? "";
  // The raw text is kept, because the parsed list would drop each comma as it is typed.
  const [typed, setTyped] = useState(listed);
  function change(text: string): void {
    const names = splitEvents(text);
    setTyped(text);
    onChange(names.length > 0 ? names : null);
  }
  return (
    <Field
      label="GitHub events"
      name="githubEvents"
      hint="Only these start a run, as in push, pull_request.opened. Leave it empty for any other sender."
    >
      {(field) => (
        <input
          {...field}
          spellCheck={false}
          autoCapitalize="none"
          placeholder="All"
          value={splitEvents(typed).join(", ") === listed ? typed : listed}
          onChange={({ target }) => change(target.value)}
        />
      )}
    </Field>
  );
}
