import { useMutation } from "@tanstack/react-query";
import { clsx } from "clsx";
import {
  type ComponentProps,
  createContext,
  type FormEvent,
  type ReactNode,
  use,
  useId,
  useRef,
  useState,
} from "react";
import type { FieldError } from "../../src/base/field-errors.ts";
import { Problem } from "../../src/chat/problem.ts";
import { Button } from "./button.tsx";
import type { Choice } from "./menu.tsx";
import { ErrorNotice, Spinner, Wording } from "./notice.tsx";
import { showError } from "./toasts.tsx";

const FormContext = createContext<{ errors: FieldError[]; isPending: boolean }>({ errors: [], isPending: false });

type FormProps = Omit<ComponentProps<"form">, "onSubmit" | "onChange" | "onReset" | "ref"> & {
  submit: () => Promise<unknown>;
};

/**
 * Only one submission runs at a time. An error stays at the `Field` with its name until that field changes. Any other
 * error stays under the form until the next change.
 */
export function Form({ submit, children, ...rest }: FormProps): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const [errors, setErrors] = useState<FieldError[]>([]);
  const [otherError, setOtherError] = useState<unknown>(null);
  const { mutate, isPending } = useMutation({
    mutationFn: (run: FormProps["submit"]) => run(),
    onError: (error) => {
      const all = error instanceof Problem ? error.fields : [];
      const fields = [...(form.current?.querySelectorAll<HTMLElement>("[data-field]") ?? [])];
      const fieldOf = (fault: FieldError): HTMLElement | undefined =>
        fields.find((field) => isAt(fault, field.dataset.field));
      setErrors(all);
      if (all.length === 0 || !all.every(fieldOf)) setOtherError(error);
      // The user has left the form, and would otherwise assume that it was saved.
      if (!form.current) showError(error);
      const first = all.map(fieldOf).find(Boolean);
      // At the edge of the screen, the error under the field would be out of sight.
      first?.scrollIntoView({ block: "center" });
      first?.querySelector<HTMLElement>("input, textarea, select")?.focus({ preventScroll: true });
    },
  });

  function clearErrors(): void {
    setErrors([]);
    setOtherError(null);
  }

  function onReset(event: FormEvent): void {
    // The fields' values are React's, and the browser would put back older ones.
    event.preventDefault();
    clearErrors();
  }

  function onSubmit(event: FormEvent): void {
    event.preventDefault();
    event.stopPropagation();
    if (isPending) return;
    clearErrors();
    mutate(submit);
  }

  function onChange({ target }: FormEvent): void {
    const name = (target as Element).closest<HTMLElement>("[data-field]")?.dataset.field;
    setErrors(errors.filter((error) => !isAt(error, name)));
    setOtherError(null);
  }

  return (
    <form {...rest} ref={form} onSubmit={onSubmit} onChange={onChange} onReset={onReset}>
      <FormContext value={{ errors, isPending }}>{children}</FormContext>
      {otherError !== null && (
        <div ref={bringIntoView} className="w-full">
          <ErrorNotice error={otherError} />
        </div>
      )}
    </form>
  );
}

function bringIntoView(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}

/** The button is not disabled during a submission, because that would drop the focus. */
export function SubmitButton({ className, children, ...rest }: ComponentProps<typeof Button>): ReactNode {
  const { isPending } = use(FormContext);
  return (
    <Button type="submit" aria-disabled={isPending} className={clsx("relative", className)} {...rest}>
      {children}
      {isPending && (
        <span aria-hidden className="absolute inset-0 grid place-items-center rounded-md bg-raised">
          <Spinner label="Working" />
        </span>
      )}
    </Button>
  );
}

function isAt({ path }: FieldError, name: string | undefined): boolean {
  return name !== undefined && (path === name || path.startsWith(`${name}.`) || path.startsWith(`${name}[`));
}

interface FieldProps {
  label: string;
  /** The name is the value's key in the request, which is how the server's errors find the field. */
  name?: string;
  hint?: string;
  /** The control must take these attributes, which tie it to the label, the hint and any error. */
  children: (attributes: {
    id: string;
    "aria-describedby": string;
    "aria-invalid": boolean;
    className: string;
  }) => ReactNode;
}

export function Field({ label, name, hint, children }: FieldProps): ReactNode {
  const id = useId();
  const errors = use(FormContext).errors.filter((error) => isAt(error, name));
  const isInvalid = errors.length > 0;
  const describedBy = isInvalid ? `${id}-error` : `${id}-hint`;
  return (
    <div className="space-y-1" data-field={name}>
      <label htmlFor={id} className="block font-medium">
        {label}
      </label>
      {children({ id, "aria-describedby": describedBy, "aria-invalid": isInvalid, className: "field block" })}
      {isInvalid && (
        <p id={`${id}-error`} role="alert" className="text-xs text-bad wrap-anywhere">
          <Wording text={errors.map((error) => describeInside(error, name)).join(" ")} />
        </p>
      )}
      <p id={`${id}-hint`} className="text-xs text-muted empty:hidden">
        {hint}
      </p>
    </div>
  );
}

/** A field that holds a structure, such as JSON, also says which part of it is wrong. */
function describeInside({ path, message }: FieldError, name = ""): string {
  const part = path.slice(name.length).replace(/^(\[\d+\])*\.*/, "");
  return part ? `${part}: ${message}` : message;
}

interface SelectProps<Value extends string> {
  label: string;
  name?: string;
  choices: readonly Choice<Value>[];
  value: Value;
  onChange: (value: Value) => void;
}

export function Select<Value extends string>({ label, name, choices, value, onChange }: SelectProps<Value>): ReactNode {
  return (
    <Field label={label} name={name} hint={choices.find((choice) => choice.value === value)?.hint}>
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
