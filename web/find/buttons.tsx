import { ListOrdered, TextSearch } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { tinykeys } from "tinykeys";
import { useFeed, useFeedState } from "../feed/context.tsx";
import type { Feed } from "../feed/feed.ts";
import { IconButton } from "../ui/button.tsx";
import { onDemand } from "../ui/on-demand.ts";
import { Popover } from "../ui/popover.tsx";

const useFindBar = onDemand(() => import("./find-bar.tsx"));
const useOutline = onDemand(() => import("./outline.tsx"));

function startFinding(feed: Feed): void {
  feed.view.setState({ isFinding: true });
  const field = document.querySelector<HTMLInputElement>("[data-find] input");
  field?.focus();
  field?.select();
}

/** The browser's own Find would miss what is folded or not loaded, so this takes its keys. */
export function Find(): ReactNode {
  const feed = useFeed();
  const isFinding = useFeedState((view) => view.isFinding);
  const Bar = useFindBar(isFinding, () => feed.view.setState({ isFinding: false }))?.FindBar;
  useEffect(() => {
    const onKeys = (event: KeyboardEvent): void => {
      // In a dialog or the panel, the user means the text that is there.
      if (event.target instanceof Element && event.target.closest("[role=dialog], [aria-label=Panel]")) return;
      if (!document.querySelector("[role=log]")?.checkVisibility({ visibilityProperty: true })) return;
      event.preventDefault();
      startFinding(feed);
    };
    return tinykeys(window, { "$mod+F": onKeys });
  }, [feed]);
  // A phone's title bar has no room for both buttons.
  return Bar && <Bar outline={<OutlineButton className="sm:hidden" />} />;
}

export function FindButtons(): ReactNode {
  const feed = useFeed();
  return (
    <>
      <OutlineButton className="max-sm:hidden" />
      <IconButton icon={TextSearch} label="Find in the chat" onClick={() => startFinding(feed)} />
    </>
  );
}

function OutlineButton({ className }: { className: string }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  const Outline = useOutline(isOpen, close)?.Outline;
  const trigger = <IconButton icon={ListOrdered} label="Outline" className={className} />;
  return (
    <Popover label="Outline" trigger={trigger} open={Outline !== undefined} onOpenChange={setOpen}>
      {Outline && <Outline onClose={close} />}
    </Popover>
  );
}
