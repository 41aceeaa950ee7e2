import { clsx } from "clsx";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import type { ReactNode } from "react";
import { IconButton } from "./button.tsx";
import { useFocusReturn } from "./focus-return.ts";

const places = {
  center: "floating top-[10vh] left-1/2 max-h-[80dvh] w-[min(36rem,calc(100vw-1rem))] -translate-x-1/2",
  left: "inset-y-0 left-0 z-40 w-[min(20rem,85vw)] bg-panel shadow-float outline-none",
  right: "inset-y-0 right-0 z-40 w-[min(30rem,100vw)] border-l bg-canvas shadow-float outline-none",
};

interface DialogProps {
  title: string;
  place?: keyof typeof places;
  /** The content fills the dialog, and the title is only for screen readers. */
  bare?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** The dialog is open for as long as it is mounted. */
export function Dialog({ title, place = "center", bare, onClose, children }: DialogProps): ReactNode {
  const focusReturn = useFocusReturn();
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-40 bg-scrim" />
        <Radix.Content
          aria-describedby={undefined}
          {...focusReturn}
          onOpenAutoFocus={place === "right" ? focusPanel : undefined}
          className={clsx("fixed flex flex-col overflow-hidden", places[place])}
        >
          <Radix.Title className={bare ? "sr-only" : "px-4 py-3 text-lg font-semibold"}>{title}</Radix.Title>
          {bare ? children : <div className="overflow-y-auto px-4 pt-1 pb-4">{children}</div>}
          {!bare && <IconButton icon={X} label="Close" className="absolute top-2 right-2" onClick={onClose} />}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** The panel itself takes the focus, because an arrow key on an off-screen control would change a setting unseen. */
function focusPanel(event: Event): void {
  event.preventDefault();
  if (event.target instanceof HTMLElement) event.target.focus();
}
