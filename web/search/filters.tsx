import type { ReactNode } from "react";
import type { SearchQuery } from "../../src/chat/search.ts";
import { useProjects, useStats } from "../api/queries.ts";
import { nameOf } from "../projects/name.ts";
import { Field, Select } from "../ui/form.tsx";
import { formatModel } from "../ui/format.ts";

export default function Filters({
  query,
  onChange,
}: {
  query: SearchQuery;
  onChange: (changes: Partial<SearchQuery>) => void;
}): ReactNode {
  const projects = (useProjects().data ?? []).map((project, _, all) => ({
    value: project.id,
    label: nameOf(project, all),
  }));
  // The choices come from usage, because imported chats include models that are not on offer.
  const models = (useStats({}).data?.byModel ?? []).map(({ key }) => ({ value: key, label: formatModel(key) }));
  const day = (label: string, bound: "since" | "until"): ReactNode => (
    <Field label={label}>
      {(field) => (
        <input
          {...field}
          type="date"
          max="9999-12-31"
          value={query[bound] ?? ""}
          onChange={({ target }) => onChange({ [bound]: target.value })}
        />
      )}
    </Field>
  );
  return (
    <div className="grid grid-cols-2 gap-3 sm:grid-cols-4">
      <Select
        label="Project"
        choices={[{ value: "", label: "Any" }, ...projects]}
        value={query.projectId ?? ""}
        onChange={(projectId) => onChange({ projectId })}
      />
      <Select
        label="Model"
        choices={[{ value: "", label: "Any" }, ...models]}
        value={query.model ?? ""}
        onChange={(model) => onChange({ model })}
      />
      {day("From", "since")}
      {day("To", "until")}
    </div>
  );
}
