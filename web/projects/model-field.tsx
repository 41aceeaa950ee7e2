import type { ReactNode } from "react";
import { useModels } from "../api/queries.ts";
import RetiredModel from "../chat/retired-model.tsx";
import { Select } from "../ui/form.tsx";

interface ModelFieldProps {
  label: string;
  /** This names the choice of no model. */
  fallback: string;
  value: string | null;
  onChange: (model: string | null) => void;
}

/** The saved model is always among the choices, even if it is retired or its provider has no key now. */
export function ModelField({ label, fallback, value, onChange }: ModelFieldProps): ReactNode {
  const current = useModels().flatMap(({ id, retirement }) => (retirement ? [] : id));
  const ids = value && !current.includes(value) ? [value, ...current] : current;
  return (
    <div className="space-y-2">
      <Select
        label={label}
        name="model"
        choices={[{ value: "", label: fallback }, ...ids.map((id) => ({ value: id, label: id }))]}
        value={value ?? ""}
        onChange={(model) => onChange(model || null)}
      />
      <RetiredModel model={value} switchTo={onChange} />
    </div>
  );
}
