import { createContext, use, useCallback, useRef } from "react";

interface ContentProps {
  ref: (element: HTMLElement | null) => void;
  onCloseAutoFocus: (event: Event) => void;
  onEscapeKeyDown: () => void;
}

/** Around pickers that serve a text box: it focuses that box, so that the user can choose and type on. */
export const AfterPicking = createContext<(() => void) | undefined>(undefined);

/** For each open layer, where the focus goes back to: the first of these that is still on the page. */
const openers = new Map<HTMLElement, (Element | null)[]>();

/**
 * Props for the content of a layer (a dialog, a menu or a popover), which hand the focus back as it closes. Radix does
 * so in a timer, and a busy browser runs the next key presses ahead of that.
 */
export function useFocusReturn(): ContentProps {
  const shown = useRef<HTMLElement>(null);
  const afterPicking = use(AfterPicking);
  const way = useRef({ cameByKeyboard: false, escaped: false });
  const ref = useCallback(
    (element: HTMLElement | null): void => {
      const previous = shown.current;
      shown.current = element;
      if (element && !openers.has(element)) {
        const cameByKeyboard = document.activeElement?.matches("button:focus-visible") ?? false;
        way.current = { cameByKeyboard, escaped: false };
        noteOpeners(element);
      }
      if (element || !previous) return;
      // Whoever tabbed to a picker and backs out of it wants to tab on from there.
      const goesBack = way.current.cameByKeyboard && way.current.escaped;
      // React is still changing the page here, and a microtask runs after that but before any key.
      queueMicrotask(() => returnFocus(previous, goesBack ? undefined : afterPicking));
    },
    [afterPicking],
  );
  const onEscapeKeyDown = (): void => {
    way.current.escaped = true;
  };
  return { ref, onEscapeKeyDown, onCloseAutoFocus: (event) => event.preventDefault() };
}

function noteOpeners(layer: HTMLElement): void {
  // A click opens a menu without focusing its button.
  const trigger = document.querySelector(`[aria-controls="${layer.id}"]`);
  // The layer that this one was opened from may close first.
  openers.set(layer, [trigger, document.activeElement, ...([...openers.values()].at(-1) ?? [])]);
}

function returnFocus(layer: HTMLElement, afterPicking?: () => void): void {
  if (layer.isConnected) return;
  const opener = openers.get(layer)?.find((element) => element?.isConnected && element !== document.body);
  openers.delete(layer);
  // What closed the layer may have put the focus somewhere on purpose.
  if (document.activeElement === document.body) afterPicking?.();
  if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
}
