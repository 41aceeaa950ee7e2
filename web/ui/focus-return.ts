import { useCallback, useRef } from "react";

interface ContentProps {
  ref: (element: HTMLElement | null) => void;
  onCloseAutoFocus: (event: Event) => void;
}

/** For each open layer, where the focus goes back to: the first of these that is still on the page. */
const openers = new Map<HTMLElement, (Element | null)[]>();

/**
 * Props for the content of a layer (a dialog, a menu or a popover), which hand the focus back as it closes. Radix does
 * so in a timer, and a busy browser runs the next key presses ahead of that.
 */
export function useFocusReturn(): ContentProps {
  const shown = useRef<HTMLElement>(null);
  const ref = useCallback((element: HTMLElement | null): void => {
    const previous = shown.current;
    shown.current = element;
    if (element) noteOpeners(element);
    // React is still changing the page here, and a microtask runs after that but before any key.
    else if (previous) queueMicrotask(() => returnFocus(previous));
  }, []);
  return { ref, onCloseAutoFocus: (event) => event.preventDefault() };
}

function noteOpeners(layer: HTMLElement): void {
  if (openers.has(layer)) return;
  // A click opens a menu without focusing its button.
  const trigger = document.querySelector(`[aria-controls="${layer.id}"]`);
  // The layer that this one was opened from may close first.
  openers.set(layer, [trigger, document.activeElement, ...([...openers.values()].at(-1) ?? [])]);
}

function returnFocus(layer: HTMLElement): void {
  if (layer.isConnected) return;
  const opener = openers.get(layer)?.find((element) => element?.isConnected && element !== document.body);
  openers.delete(layer);
  // What closed the layer may have put the focus somewhere on purpose.
  if (opener instanceof HTMLElement && document.activeElement === document.body) opener.focus();
}
