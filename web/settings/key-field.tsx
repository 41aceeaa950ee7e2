import type { ReactNode } from "react";
import { cache } from "../api/cache.ts";
import { Field } from "../ui/form.tsx";

interface KeyFieldProps {
  label?: string;
  hint: string;
  required?: boolean;
  value: string;
  onChange: (value: string) => void;
}

/** A form holds a key in its state only, and never among the unsaved edits that the browser stores. */
export function KeyField({ label = "API key", hint, required, value, onChange }: KeyFieldProps): ReactNode {
  return (
    <Field label={label} name="apiKey" hint={hint}>
      {(field) => (
        <input
          {...field}
          type="password"
          autoComplete="new-password"
          required={required}
          value={value}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </Field>
  );
}

export const keyHint = "It stays on the server, and is never shown again.";

/** Reads again all that a change to an account or a provider bears on. */
export async function refreshProviders(): Promise<void> {
  await Promise.all(
    ["status", "models", "accounts", "providers", "payers"].map((key) => cache.invalidateQueries({ queryKey: [key] })),
  );
}
