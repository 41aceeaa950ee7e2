import { type ComponentProps, cloneElement, type ReactElement, type ReactNode, useId, useRef, useState } from "react";
import { onDemand } from "./on-demand.ts";

export const useAnchored = onDemand(() => import("./anchored.tsx"));

interface PopoverProps {
  trigger: ReactElement<ComponentProps<"button">>;
  label: string;
  /** Without these two, the popover keeps its own state. */
  open?: boolean;
  onOpenChange?: (isOpen: boolean) => void;
  children: ReactNode;
}

export function Popover({ trigger, label, open, onOpenChange, children }: PopoverProps): ReactNode {
  const own = useState(false);
  const [isOpen, setOpen] = [open ?? own[0], onOpenChange ?? own[1]];
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const close = (): void => setOpen(false);
  const Layer = useAnchored(isOpen, close)?.PopoverLayer;
  return (
    <>
      {cloneElement(trigger, {
        ref: button,
        "aria-haspopup": "dialog",
        "aria-expanded": isOpen,
        "aria-controls": isOpen ? id : undefined,
        onClick: () => setOpen(!isOpen),
      })}
      {Layer && (
        <Layer id={id} button={button} label={label} onClose={close}>
          {children}
        </Layer>
      )}
    </>
  );
}
