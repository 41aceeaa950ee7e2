import { Popover as Radix } from "radix-ui";
import type { ReactElement, ReactNode } from "react";
import { useFocusReturn } from "./focus-return.ts";
import { isTouchScreen } from "./keys.ts";

interface PopoverProps extends Pick<Radix.PopoverProps, "open" | "onOpenChange" | "children"> {
  trigger: ReactElement;
  label: string;
}

export function Popover({ trigger, label, children, ...state }: PopoverProps): ReactNode {
  const focusReturn = useFocusReturn();
  return (
    <Radix.Root {...state}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          {...focusReturn}
          aria-label={label}
          // Focusing a search field would raise the on-screen keyboard over the choices.
          onOpenAutoFocus={(event) => isTouchScreen() && event.preventDefault()}
          side="top"
          align="start"
          sideOffset={6}
          collisionPadding={8}
          className="floating flex max-h-(--radix-popper-available-height) w-[min(23rem,calc(100vw-1rem))] flex-col overflow-y-auto"
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
