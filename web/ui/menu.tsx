import type { LucideIcon } from "lucide-react";
import { type ComponentProps, cloneElement, type ReactElement, type ReactNode, useId, useRef, useState } from "react";
import { useAnchored } from "./popover.tsx";

interface MenuProps {
  trigger: ReactElement<ComponentProps<"button">>;
  children: ReactNode;
}

export function Menu({ trigger, children }: MenuProps): ReactNode {
  const [openedBy, setOpenedBy] = useState<"keyboard" | "pointer" | null>(null);
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const close = (): void => setOpenedBy(null);
  const Layer = useAnchored(openedBy !== null, close)?.MenuLayer;
  return (
    <>
      {cloneElement(trigger, {
        ref: button,
        id: `${id}button`,
        "aria-haspopup": "menu",
        "aria-expanded": openedBy !== null,
        "aria-controls": openedBy ? id : undefined,
        // A click that a key causes has no count.
        onClick: ({ detail }) => (openedBy ? close() : setOpenedBy(detail === 0 ? "keyboard" : "pointer")),
        onKeyDown: (event) => {
          if (event.key !== "ArrowDown" || event.altKey) return;
          event.preventDefault();
          setOpenedBy("keyboard");
        },
      })}
      {Layer && (
        <Layer id={id} button={button} buttonId={`${id}button`} isByKeyboard={openedBy === "keyboard"} onClose={close}>
          {children}
        </Layer>
      )}
    </>
  );
}

/** Menus and the command palette share these actions. */
export interface Action {
  label: string;
  icon: LucideIcon;
  run: () => void;
}

export function MenuActions({ actions }: { actions: Action[] }): ReactNode {
  const Item = useAnchored(true)?.MenuItem;
  if (!Item) return null;
  return (
    // biome-ignore lint/a11y/useSemanticElements: a menu holds no fieldset.
    <div role="group" className="not-first:mt-1 not-first:border-t not-first:pt-1">
      {actions.map(({ label, icon: Icon, run }) => (
        <Item key={label} onSelect={run}>
          <Icon className="text-muted" />
          {label}
        </Item>
      ))}
    </div>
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
  const Item = useAnchored(true)?.MenuChoice;
  if (!Item) return null;
  return (
    // biome-ignore lint/a11y/useSemanticElements: a menu holds no fieldset.
    <div role="group">
      <div className="px-2 py-1 text-xs text-muted">{props.title}</div>
      {props.choices.map(({ value, label, hint }) => (
        <Item
          key={value}
          isChosen={value === props.value}
          onSelect={() => value !== props.value && props.onChange(value)}
        >
          <span className="min-w-0 flex-1">
            <span className="block truncate">{label}</span>
            {hint && <span className="block text-xs text-muted">{hint}</span>}
          </span>
        </Item>
      ))}
    </div>
  );
}
