const CONTROLS = "button, a[href], summary, [role^=menuitem], [role=option]";

/**
 * The second click of a double click would repeat an action, or press whatever appeared under the pointer. A control
 * marked `data-repeats`, such as a stepping arrow, still gets every click.
 */
export function ignoreSecondClicks(): void {
  let firstPressed: Element | null = null;

  function onClick(event: MouseEvent): void {
    const control = event.target instanceof Element ? event.target.closest(CONTROLS) : null;
    if (event.detail <= 1) firstPressed = control;
    if (event.detail <= 1 || !control) return;
    if (control === firstPressed && control.hasAttribute("data-repeats")) return;
    event.preventDefault();
    event.stopPropagation();
  }

  addEventListener("click", onClick, { capture: true });
}
