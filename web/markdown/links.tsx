import { ImageOff } from "lucide-react";
import { createContext, type ReactNode, use } from "react";

/** Any other scheme could run code, and a relative link names a file in the agent's folder, not a page of this app. */
const FOLLOWABLE = /^(https?:\/\/|mailto:)/i;

/** These resolve a Markdown file's relative addresses. Each returns null for one that it cannot follow. */
export interface RelativeAddresses {
  link: (href: string, children: ReactNode) => ReactNode;
  image: (href: string, alt: string, fallback: ReactNode) => ReactNode;
}

export const RelativeAddresses = createContext<RelativeAddresses | null>(null);

export function Anchor({ href, children }: { href: string; children: ReactNode }): ReactNode {
  if (!FOLLOWABLE.test(href))
    return use(RelativeAddresses)?.link(href, children) ?? <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** Fetching a remote image would hand its address, and whatever a model was tricked into putting there, to a stranger. */
export function ImageLink({ href, alt }: { href: string; alt: string }): ReactNode {
  const link = (
    <Anchor href={href}>
      <ImageOff className="mr-1 inline align-text-bottom" />
      {alt || href}
    </Anchor>
  );
  return use(RelativeAddresses)?.image(href, alt, link) ?? link;
}
