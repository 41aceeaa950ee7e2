import type { Page } from "playwright-core";

export interface Renders {
  commits: number;
  inside: number;
  outside: number;
}

/**
 * Runs in the page, in the place of React's developer tools, to which even a production build reports each commit.
 * A fiber whose child is the one that it had before was skipped whole, and the lowest flag marks one that rendered.
 */
const observer = (selector: string): string => `
  // A clock that ticks is no token.
  window.setInterval = () => 0;
  window.renders = { commits: 0, inside: 0, outside: 0 };
  function visit(fiber, wasInside) {
    const element = fiber.child?.stateNode;
    const isInside = wasInside || (element instanceof Element && element.matches(${JSON.stringify(selector)}));
    if (fiber.flags & 1) renders[isInside ? "inside" : "outside"]++;
    if (fiber.child === fiber.alternate?.child) return;
    for (let child = fiber.child; child; child = child.sibling) visit(child, isInside);
  }
  window.__REACT_DEVTOOLS_GLOBAL_HOOK__ = {
    supportsFiber: true,
    inject: () => 1,
    onCommitFiberRoot(_, root) {
      renders.commits++;
      visit(root.current, false);
    },
  };
`;

/** Counts the components that React renders inside an element and outside it. Each read starts the count afresh. */
export async function countRenders(page: Page, selector: string): Promise<() => Promise<Renders>> {
  await page.addInitScript(observer(selector));
  return () => page.evaluate("[renders, (renders = { commits: 0, inside: 0, outside: 0 })][0]");
}
