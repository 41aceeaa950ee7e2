import type { ReactNode } from "react";
import { Field } from "../ui/form.tsx";

interface NumberFieldProps {
  label: string;
  hint?: string;
  required?: boolean;
  /** Only the first: a number cannot hold what is half typed, such as `0.`. */
  value: number | null;
  onChange: (value: number | null) => void;
}

export function NumberField({ label, hint, required, value, onChange }: NumberFieldProps): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(field) => (
        <input
          {...field}
          type="number"
          min={0}
          step="any"
          required={required}
          defaultValue={value ?? ""}
          onChange={({ target }) => onChange(target.value === "" ? null : target.valueAsNumber)}
        />
      )}
    </Field>
  );
}
