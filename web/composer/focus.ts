import { isTouchScreen } from "../ui/keys.ts";

export const COMPOSER_ID = "composer";

export function focusComposer(): void {
  if (!isTouchScreen()) document.getElementById(COMPOSER_ID)?.focus();
}
