import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import type { SearchQuery } from "../../src/chat/search.ts";
import { useProjects, useStats } from "../api/queries.ts";
import { nameOf } from "../projects/name.ts";
import { Field, Select } from "../ui/form.tsx";
import { formatModel } from "../ui/format.ts";
import { usePrograms } from "./programs.ts";

const authors = [
  { value: "", label: "Anyone" },
  { value: "user", label: "You" },
  { value: "assistant", label: "The agent" },
  { value: "tool", label: "A tool" },
];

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
  const programs = usePrograms().map(({ id, name }) => ({ value: id, label: name }));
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
      <Select
        label="Program"
        choices={[{ value: "", label: "Any" }, ...programs]}
        value={query.program ?? ""}
        onChange={(program) => onChange({ program })}
      />
      <Select
        label="Written by"
        choices={authors}
        value={query.author ?? ""}
        onChange={(author) => onChange({ author: author as SearchQuery["author"] })}
      />
      {day("From", "since")}
      {day("To", "until")}
      <div className="col-span-2">
        <FileFilter file={query.file ?? ""} onChange={(file) => onChange({ file })} />
      </div>
    </div>
  );
}

function FileFilter({ file, onChange }: { file: string; onChange: (file: string) => void }): ReactNode {
  const [typed, setTyped] = useState(file);
  const apply = useEffectEvent(() => typed !== file && onChange(typed));
  // biome-ignore lint/correctness/useExhaustiveDependencies: only typing starts the wait.
  useEffect(() => {
    const timer = setTimeout(apply, limits.typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed]);
  useEffect(() => setTyped(file), [file]);
  return (
    <Field label="Changed file">
      {(field) => (
        <input
          {...field}
          placeholder="A name or a path"
          autoCapitalize="off"
          spellCheck={false}
          maxLength={limits.queryChars}
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
      )}
    </Field>
  );
}
