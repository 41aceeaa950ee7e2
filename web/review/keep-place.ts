/** The reader's line is looked for this far down, below the file's sticky header. */
const READING_PX = 56;

/**
 * Keeps the line that is being read, or the comment that is being written, where it is while the diff above it changes.
 * Safari has no scroll anchoring, and other browsers lose theirs when a file's box is filled.
 */
export function keepPlace(scroller: HTMLElement | null): (() => void) | undefined {
  if (!scroller?.firstElementChild) return;
  /** The first that is still there counts. Each has its distance from the top of the content. */
  let anchors: { element: Element; top: number }[] = [];
  const topOf = (element: Element): number =>
    element.getBoundingClientRect().top - scroller.getBoundingClientRect().top + scroller.scrollTop;

  const keep = (): void => {
    const anchor = anchors.find(({ element }) => element.isConnected);
    const shift = anchor ? topOf(anchor.element) - anchor.top : 0;
    const isWriting = anchor?.element.matches("textarea");
    if (Math.abs(shift) >= 1 && (scroller.scrollTop > 0 || isWriting)) scroller.scrollTop += shift;
    const { left, top, bottom, width } = scroller.getBoundingClientRect();
    const read = document.elementsFromPoint(left + width / 2, top + READING_PX).find((each) => scroller.contains(each));
    const field = scroller.querySelector("textarea:focus");
    const fieldTop = field?.getBoundingClientRect().top ?? bottom;
    anchors = [
      fieldTop > top && fieldTop < bottom && field,
      read?.closest("[data-anchor]"),
      read?.closest("[data-file]"),
    ]
      .filter((element) => element instanceof Element)
      .map((element) => ({ element, top: topOf(element) }));
  };
  const observer = new ResizeObserver(keep);
  observer.observe(scroller.firstElementChild);
  scroller.addEventListener("scroll", keep, { passive: true });
  return () => {
    observer.disconnect();
    scroller.removeEventListener("scroll", keep);
  };
}
