import { clsx } from "clsx";
import { ArrowLeft, Maximize2, Minimize2, X } from "lucide-react";
import { type CSSProperties, type ReactNode, Suspense, useState } from "react";
import { Link } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { load, save } from "../app/storage.ts";
import { buttonClass, IconButton } from "../ui/button.tsx";
import { type PanelTab, panelHref, panelTabs } from "./address.ts";
import { Splitter } from "./splitter.tsx";
import { tabs } from "./tabs.tsx";

const SHARE_KEY = "panel-share";

/** It stands beside the chat where there is room, and covers the chat elsewhere or when it is widened. */
export default function Panel({ chat, tab }: { chat: Chat; tab: PanelTab }): ReactNode {
  const [share, setShare] = useState(() => load<number>(SHARE_KEY) ?? 56);
  const [isWide, setWide] = useState(false);
  const { View } = tabs[tab];
  function resize(next: number): void {
    save(SHARE_KEY, next);
    setShare(next);
  }
  return (
    <section
      aria-label="Panel"
      data-wide={isWide || undefined}
      style={{ "--share": `${share}%` } as CSSProperties}
      className={clsx(
        "@container absolute inset-0 flex flex-col bg-canvas",
        !isWide && "lg:relative lg:w-(--share) lg:max-w-[calc(100%-22rem)] lg:min-w-88 lg:shrink-0 lg:border-l",
      )}
    >
      {!isWide && <Splitter share={share} onChange={resize} />}
      <div className="flex h-14 shrink-0 items-center gap-1 border-b px-1.5 md:h-12 md:px-2">
        <Link
          href={`/chats/${chat.id}`}
          aria-label="Back to the chat"
          title="Close the panel"
          className={clsx(buttonClass("quiet"), "lg:order-last")}
        >
          <ArrowLeft className="lg:hidden" />
          <X className="max-lg:hidden" />
        </Link>
        <nav aria-label="Panel" className="flex min-w-0 flex-1 gap-0.5 overflow-x-auto">
          {panelTabs.map((name) => {
            const { label, icon: Icon, isOffered } = tabs[name];
            if (name !== tab && isOffered?.(chat) === false) return null;
            return (
              <Link
                key={name}
                href={panelHref(chat.id, name)}
                replace
                aria-current={name === tab ? "page" : undefined}
                className={clsx(buttonClass("quiet"), "font-medium aria-[current]:bg-fill aria-[current]:text-ink")}
              >
                <Icon className="@max-lg:hidden" /> {label}
              </Link>
            );
          })}
        </nav>
        <IconButton
          icon={isWide ? Minimize2 : Maximize2}
          label={isWide ? "Show the chat too" : "Widen the panel"}
          className="max-lg:hidden"
          onClick={() => setWide(!isWide)}
        />
      </div>
      <Suspense>
        <View key={chat.worktree ?? chat.projectId} chat={chat} />
      </Suspense>
    </section>
  );
}
