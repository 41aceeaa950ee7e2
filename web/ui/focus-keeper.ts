const HIDDEN = "[hidden], .invisible, [style*='display: none']";

export function focusTitleIfLost(): void {
  if (document.activeElement === document.body) document.querySelector<HTMLElement>("main h1")?.focus();
}

/**
 * When the focused element is removed, hidden or disabled, the focus moves to its place so that Tab continues from
 * there. It never moves to a button, where a second Enter would do something unintended.
 */
export function keepFocus(): () => void {
  let last: Element | null = null;
  /** A disabled control gets the focus back once it is enabled, and `holder` has it until then. */
  let waiting: { control: HTMLElement; holder: Element | null } | undefined;

  function rescue(changes: MutationRecord[]): void {
    const active = document.activeElement;
    if (waiting && active === waiting.holder && isUsable(waiting.control)) waiting.control.focus();
    if (!(last instanceof HTMLElement) || isUsable(last) || (active !== document.body && active !== last)) return;
    const lost = last;
    holdFocus(placeOf(lost, changes));
    if (lost.isConnected) waiting = { control: lost, holder: document.activeElement };
  }

  const onFocus = (): void => {
    last = document.activeElement;
    waiting = undefined;
  };
  // After a click on plain text the browser itself goes on from there, and the focus is not to be taken back.
  const onPointerUp = (): void => {
    if (document.activeElement === document.body && last instanceof HTMLElement && isUsable(last)) last = null;
  };
  // A layer that closes hands the focus to its opener in a microtask, which must come first.
  const observer = new MutationObserver((changes) => queueMicrotask(() => rescue(changes)));
  observer.observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["disabled", "hidden", "style", "class"],
  });
  addEventListener("focusin", onFocus);
  addEventListener("pointerup", onPointerUp);
  return () => {
    observer.disconnect();
    removeEventListener("focusin", onFocus);
    removeEventListener("pointerup", onPointerUp);
  };
}

function isUsable(element: HTMLElement): boolean {
  // Checking the style avoids a measurement, which would lay the page out at every change.
  return element.isConnected && !element.matches(":disabled") && !element.closest(HIDDEN);
}

/** The place is the row that replaced a removed row, or else the nearest remaining ancestor. */
function placeOf(lost: Element, changes: MutationRecord[]): Element | null {
  if (lost.isConnected) return lost.parentElement;
  const removal = changes.find(({ removedNodes }) => [...removedNodes].some((node) => node.contains(lost)));
  if (!(removal?.target instanceof Element)) return null;
  const isRow = (node: Node | null): node is Element => node instanceof HTMLLIElement && node.isConnected;
  const { nextSibling, previousSibling, target } = removal;
  return [nextSibling, previousSibling].find(isRow) ?? (target.isConnected ? target : placeOf(target, changes));
}

function holdFocus(place: Element | null): void {
  for (let holder = place; holder instanceof HTMLElement; holder = holder.parentElement) {
    if (holder.matches("main, #root, body")) break;
    if (!holder.matches("a, button") && lendFocus(holder)) return;
  }
  document.querySelector<HTMLElement>("main h1")?.focus();
}

/** The element is focusable only while it holds the focus, so the tab order does not change. */
function lendFocus(holder: HTMLElement): boolean {
  const restore = (): void => {
    // The window's own loss of the focus is announced as a blur too.
    if (document.activeElement === holder) return;
    holder.removeEventListener("blur", restore);
    holder.removeAttribute("tabindex");
  };
  const isLent = !holder.hasAttribute("tabindex");
  if (isLent) holder.tabIndex = -1;
  holder.focus({ preventScroll: true });
  if (isLent) {
    holder.addEventListener("blur", restore);
    restore();
  }
  return document.activeElement === holder;
}
