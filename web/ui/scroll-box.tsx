import { clsx } from "clsx";
import type { ComponentProps, ReactNode } from "react";

/** Wide content scrolls by itself, never the page. */
export function ScrollBox({ className, ...rest }: ComponentProps<"div">): ReactNode {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari scrolls by keyboard only what can take the focus.
  return <div tabIndex={0} className={clsx("relative overflow-x-auto", className)} {...rest} />;
}
