import { type ReactNode, useEffect, useId } from "react";
import { BackLink } from "../app/back-link.tsx";
import { useTabTitle } from "../app/tab-title.ts";
import { SidebarButton } from "../sidebar/sidebar-button.tsx";
import { focusTitleIfLost } from "./focus-keeper.ts";

interface TitleBarProps {
  title: string;
  /** The parent appears before the title. */
  parent?: ReactNode;
  actions?: ReactNode;
}

export function TitleBar({ title, parent, actions }: TitleBarProps): ReactNode {
  useTabTitle(title);
  useEffect(focusTitleIfLost, []);
  return (
    <header className="flex h-14 shrink-0 items-center border-b px-1.5 md:h-12 md:gap-1 md:pr-2 md:pl-4">
      <SidebarButton />
      <BackLink />
      {parent}
      <h1 tabIndex={-1} className="min-w-0 flex-1 truncate font-semibold">
        {title}
      </h1>
      {actions}
    </header>
  );
}

export function Page({ children, ...bar }: TitleBarProps & { children: ReactNode }): ReactNode {
  return (
    <>
      <TitleBar {...bar} />
      <div className="relative min-h-0 flex-1 overflow-y-auto">
        <div className="column space-y-8 py-6">{children}</div>
      </div>
    </>
  );
}

export function Section({ title, children }: { title: string; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <section aria-labelledby={id} className="min-w-0 space-y-2">
      <h2 id={id} className="font-semibold">
        {title}
      </h2>
      {children}
    </section>
  );
}
