import { createContext, use, useCallback, useRef } from "react";

interface ContentProps {
  ref: (element: HTMLElement | null) => void;
  onCloseAutoFocus: (event: Event) => void;
  onEscapeKeyDown: () => void;
}

/** A picker that serves a text box calls this to refocus the box, so that the user can keep typing. */
export const AfterPicking = createContext<(() => void) | undefined>(undefined);

/** When a layer closes, the focus returns to the first of its openers that is still on the page. */
const openers = new Map<HTMLElement, (Element | null)[]>();

/**
 * These props make a dialog, menu or popover return the focus as it closes. Radix does that in a timer, and a busy
 * browser handles the next key presses first.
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
      // A user who tabbed to a picker and escaped from it expects to continue tabbing from there.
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
