import { Check } from "lucide-react";
import { Popover } from "radix-ui";
// The dropdown menu would have to own its button, which is on the page before this code is.
import { Menu } from "radix-ui/internal";
import type { ReactNode, RefObject } from "react";
import { useFocusReturn } from "./focus-return.ts";
import { isTouchScreen } from "./keys.ts";

/** A layer floats beside its button for as long as it is mounted. */
interface LayerProps {
  id: string;
  button: RefObject<HTMLElement | null>;
  onClose: () => void;
  children: ReactNode;
}

/** A press on the button closes the layer by itself, and would otherwise open it again. */
function ignoringButton({ button }: LayerProps): (event: Event) => void {
  return (event) => event.target instanceof Node && button.current?.contains(event.target) && event.preventDefault();
}

export function MenuLayer(props: LayerProps & { buttonId: string; isByKeyboard: boolean }): ReactNode {
  const focusReturn = useFocusReturn();
  const focusFirst = (event: Event): void => {
    event.preventDefault();
    if (props.isByKeyboard) document.getElementById(props.id)?.querySelector<HTMLElement>(".option")?.focus();
  };
  return (
    <Menu.Root open modal={false} onOpenChange={props.onClose}>
      <Menu.Anchor virtualRef={props.button} />
      <Menu.Portal>
        <Menu.Content
          {...focusReturn}
          id={props.id}
          aria-labelledby={props.buttonId}
          onEntryFocus={focusFirst}
          onInteractOutside={ignoringButton(props)}
          align="start"
          sideOffset={4}
          collisionPadding={8}
          className="floating max-h-(--radix-popper-available-height) max-w-[min(22rem,calc(100vw-1rem))] min-w-44 overflow-y-auto p-1"
        >
          {props.children}
        </Menu.Content>
      </Menu.Portal>
    </Menu.Root>
  );
}

export function MenuItem({ onSelect, children }: { onSelect: () => void; children: ReactNode }): ReactNode {
  return (
    <Menu.Item className="option" onSelect={() => onSelect()}>
      {children}
    </Menu.Item>
  );
}

export function MenuChoice(props: { isChosen: boolean; onSelect: () => void; children: ReactNode }): ReactNode {
  return (
    <Menu.Item role="menuitemradio" aria-checked={props.isChosen} className="option" onSelect={() => props.onSelect()}>
      {props.children}
      <Check className={props.isChosen ? "text-accent" : "invisible"} />
    </Menu.Item>
  );
}

export function PopoverLayer(props: LayerProps & { label: string }): ReactNode {
  const focusReturn = useFocusReturn();
  return (
    <Popover.Root open onOpenChange={props.onClose}>
      <Popover.Anchor virtualRef={props.button} />
      <Popover.Portal>
        <Popover.Content
          {...focusReturn}
          id={props.id}
          aria-label={props.label}
          // Focusing a search field would raise the on-screen keyboard over the choices.
          onOpenAutoFocus={(event) => isTouchScreen() && event.preventDefault()}
          onInteractOutside={ignoringButton(props)}
          side="top"
          align="start"
          sideOffset={6}
          collisionPadding={8}
          className="floating flex max-h-(--radix-popper-available-height) w-[min(23rem,calc(100vw-1rem))] flex-col overflow-y-auto"
        >
          {props.children}
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  );
}
