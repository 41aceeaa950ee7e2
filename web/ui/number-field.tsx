import { type FormEvent, type ReactNode, useId, useLayoutEffect, useRef, useState } from "react";
import {
  describeRule,
  formatTypedNumber,
  type NumberRule,
  readTypedNumber,
  type TypedNumber,
} from "../../src/text/typed-number.ts";
import { Button } from "./button.tsx";
import { Field } from "./form.tsx";
import type { Unreadable } from "./unsaved.ts";

type NumberFieldProps = { label: string; name: string; hint?: string; rule: NumberRule; unreadable: Unreadable } & (
  | { whenEmpty?: undefined; value: number; onChange: (value: number) => void }
  /** The field may be emptied only with `whenEmpty`, which says what empty means. */
  | { whenEmpty: string; value: number | null; onChange: (value: number | null) => void }
);

/**
 * This is a text field because a browser's number field drops the comma of 1,50 and reports invalid text as empty.
 * While the text is not a number, the value is unchanged and the form cannot be sent.
 */
export function NumberField(props: NumberFieldProps): ReactNode {
  const { label, name, hint, rule, value, whenEmpty, unreadable } = props;
  const kept = unreadable.texts[name];
  const input = useRef<HTMLInputElement>(null);
  const faultId = useId();
  const [draft, setDraft] = useState<{ text: string; value: number | null }>();
  // Half of 1,500.50 is ambiguous, so a fault shows only once the user has left the field or sent the form.
  const [isChecked, setChecked] = useState(kept !== undefined);
  const text = kept ?? (draft?.value === value ? draft.text : value === null ? "" : formatTypedNumber(value));

  function read(typed: string): TypedNumber {
    const reading = readTypedNumber(typed, rule);
    return reading.kind === "empty" && !whenEmpty ? { kind: "invalid", message: describeRule(rule) } : reading;
  }
  const reading = read(text);
  const fault = "message" in reading ? reading.message : "";
  const showsFault = isChecked && fault !== "";
  useLayoutEffect(() => input.current?.setCustomValidity(fault), [fault]);

  function change(typed: string): void {
    const next = read(typed);
    const meant = next.kind === "number" ? next.value : next.kind === "empty" ? null : undefined;
    unreadable.keep(name, meant === undefined ? typed : undefined);
    setDraft(meant === undefined ? undefined : { text: typed, value: meant });
    setChecked(false);
    if (meant === undefined) return;
    if (meant !== null) props.onChange(meant);
    else if (props.whenEmpty !== undefined) props.onChange(null);
  }

  function leave(): void {
    if (fault) setChecked(true);
    else setDraft(undefined);
  }

  function refuse(event: FormEvent<HTMLInputElement>): void {
    // The browser's bubble would cover the choices.
    event.preventDefault();
    setChecked(true);
    event.currentTarget.form?.querySelector<HTMLElement>(":invalid")?.focus();
  }

  return (
    <Field label={label} name={name} hint={hint}>
      {(field) => (
        <>
          <input
            {...field}
            ref={input}
            inputMode={rule.kind === "whole" ? "numeric" : "decimal"}
            autoComplete="off"
            aria-required={!whenEmpty}
            aria-invalid={showsFault || field["aria-invalid"]}
            aria-describedby={showsFault ? faultId : field["aria-describedby"]}
            placeholder={whenEmpty}
            value={text}
            onChange={({ target }) => change(target.value)}
            onBlur={leave}
            onInvalid={refuse}
          />
          {showsFault && (
            <div className="flex flex-wrap items-center gap-1.5">
              <p id={faultId} role="alert" className="w-full text-xs text-bad wrap-anywhere">
                {fault}
              </p>
              {reading.kind === "ambiguous" &&
                reading.choices.map((choice) => (
                  <Button
                    key={choice}
                    onClick={() => {
                      input.current?.focus();
                      change(choice);
                    }}
                  >
                    {rule.kind === "dollars" ? `$${choice}` : choice}
                  </Button>
                ))}
            </div>
          )}
        </>
      )}
    </Field>
  );
}
