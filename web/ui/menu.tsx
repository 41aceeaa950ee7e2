import { Check, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactElement, ReactNode } from "react";
import { useFocusReturn } from "./focus-return.ts";

export function Menu({ trigger, children }: { trigger: ReactElement; children: ReactNode }): ReactNode {
  const focusReturn = useFocusReturn();
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          {...focusReturn}
          align="start"
          sideOffset={4}
          collisionPadding={8}
          className="floating max-h-(--radix-popper-available-height) max-w-[min(22rem,calc(100vw-1rem))] min-w-44 overflow-y-auto p-1"
        >
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

/** Menus and the command palette share these actions. */
export interface Action {
  label: string;
  icon: LucideIcon;
  run: () => void;
}

export function MenuActions({ actions }: { actions: Action[] }): ReactNode {
  return (
    <DropdownMenu.Group className="not-first:mt-1 not-first:border-t not-first:pt-1">
      {actions.map(({ label, icon: Icon, run }) => (
        <DropdownMenu.Item key={label} className="option" onSelect={() => run()}>
          <Icon className="text-muted" />
          {label}
        </DropdownMenu.Item>
      ))}
    </DropdownMenu.Group>
  );
}

export interface Choice<Value extends string> {
  value: Value;
  label: string;
  hint?: string;
}

interface MenuChoicesProps<Value extends string> {
  title: string;
  choices: readonly Choice<Value>[];
  value: Value;
  onChange: (value: Value) => void;
}

export function MenuChoices<Value extends string>(props: MenuChoicesProps<Value>): ReactNode {
  return (
    <DropdownMenu.RadioGroup value={props.value}>
      <DropdownMenu.Label className="px-2 py-1 text-xs text-muted">{props.title}</DropdownMenu.Label>
      {props.choices.map(({ value, label, hint }) => (
        <DropdownMenu.RadioItem
          key={value}
          value={value}
          className="option"
          onSelect={() => value !== props.value && props.onChange(value)}
        >
          <span className="min-w-0 flex-1">
            <span className="block truncate">{label}</span>
            {hint && <span className="block text-xs text-muted">{hint}</span>}
          </span>
          <Check className={value === props.value ? "text-accent" : "invisible"} />
        </DropdownMenu.RadioItem>
      ))}
    </DropdownMenu.RadioGroup>
  );
}
