import type { KeyboardEvent } from "react";

export const modifierName = /Mac|iP/.test(navigator.platform) ? "⌘" : "Ctrl";

/** With an on-screen keyboard, Enter makes a new line, and taking the focus unasked would cover half the page. */
export function isTouchScreen(): boolean {
  return matchMedia("(pointer: coarse)").matches;
}

/** An input method's Enter confirms a word, and must not send. Safari marks it only by the key code 229. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.nativeEvent.isComposing || event.keyCode === 229;
}

export function isSubmitKey(event: KeyboardEvent): boolean {
  if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return false;
  return !isTouchScreen() || event.metaKey || event.ctrlKey;
}
