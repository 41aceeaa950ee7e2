import { ImageOff } from "lucide-react";
import type { ReactNode } from "react";

/** Any other scheme could run code, and a relative link names a file in the agent's folder, not a page of this app. */
const FOLLOWABLE = /^(https?:\/\/|mailto:)/i;

export function Anchor({ href, children }: { href: string; children: ReactNode }): ReactNode {
  if (!FOLLOWABLE.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Fetching an image would hand its address, and whatever a model was tricked into putting there, to a stranger. */
export function ImageLink({ href, alt }: { href: string; alt: string }): ReactNode {
  return (
    <Anchor href={href}>
      <ImageOff className="mr-1 inline align-text-bottom" />
      {alt || href}
    </Anchor>
  );
}
