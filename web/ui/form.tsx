import { type ReactNode, useId } from "react";
import type { Choice } from "./menu.tsx";

interface FieldProps {
  label: string;
  hint?: string;
  /** Renders the control, which takes the attributes that tie it to the label and the hint. */
  children: (attributes: { id: string; "aria-describedby": string; className: string }) => ReactNode;
}

export function Field({ label, hint, children }: FieldProps): ReactNode {
  const id = useId();
  return (
    <div className="space-y-1">
      <label htmlFor={id} className="block font-medium">
        {label}
      </label>
      {children({ id, "aria-describedby": `${id}-hint`, className: "field block" })}
      <p id={`${id}-hint`} className="text-xs text-muted empty:hidden">
        {hint}
      </p>
    </div>
  );
}

interface SelectProps<Value extends string> {
  label: string;
  choices: readonly Choice<Value>[];
  value: Value;
  onChange: (value: Value) => void;
}

export function Select<Value extends string>({ label, choices, value, onChange }: SelectProps<Value>): ReactNode {
  return (
    <Field label={label} hint={choices.find((choice) => choice.value === value)?.hint}>
      {(attributes) => (
        <select {...attributes} value={value} onChange={(event) => onChange(event.target.value as Value)}>
          {choices.map((choice) => (
            <option key={choice.value} value={choice.value}>
              {choice.label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

interface CheckboxProps {
  label: string;
  hint: string;
  checked: boolean;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ label, hint, checked, onChange }: CheckboxProps): ReactNode {
  return (
    <label className="flex gap-2.5">
      <input
        type="checkbox"
        className="mt-0.5 size-4 shrink-0 accent-accent"
        checked={checked}
        onChange={(event) => onChange(event.target.checked)}
      />
      <span className="font-medium">
        {label} <span className="block text-xs font-normal text-muted">{hint}</span>
      </span>
    </label>
  );
}
