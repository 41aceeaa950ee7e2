import type { ReactNode } from "react";
import { Link } from "wouter";

interface Tab {
  href: string;
  label: string;
  isCurrent: boolean;
}

/** The tabs are links, so that each has a URL and the back button works. */
export function Tabs({ label, tabs }: { label: string; tabs: Tab[] }): ReactNode {
  return (
    <nav aria-label={label} className="flex w-fit rounded-lg bg-fill p-0.5">
      {tabs.map((tab) => (
        <Link
          key={tab.href}
          href={tab.href}
          aria-current={tab.isCurrent ? "page" : undefined}
          className="grid place-items-center rounded-md px-2.5 py-1 text-center sm:px-3 font-medium text-muted hover:text-ink aria-[current]:bg-canvas aria-[current]:text-ink"
        >
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}
