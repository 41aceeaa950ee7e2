/** Safari's on-screen keyboard covers the page instead of shrinking it, so the app is sized to what can be seen. */
export function fitToVisualViewport(): void {
  const viewport = window.visualViewport;
  viewport?.addEventListener("resize", () => {
    if (viewport.scale !== 1) return;
    document.documentElement.style.setProperty("--visible-height", `${viewport.height}px`);
    scrollTo(0, 0);
  });
}
