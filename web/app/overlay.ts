import { create } from "zustand";
import type { RestorePreview } from "../../src/chat/changes.ts";
import type { BranchPoint, Chat } from "../../src/chat/chat.ts";

export interface RestoreOffer {
  chatId: string;
  to: BranchPoint;
  preview: RestorePreview;
  /** This rewinds the chat and leaves the files as they are. */
  keepFiles(): Promise<void>;
  /** This is called once both the chat and the files are restored. */
  onRestored(): Promise<void> | void;
}

type Overlay =
  | { kind: "sidebar" | "palette" | "shortcuts" }
  | { kind: "rename" | "promote" | "move" | "worktree"; chat: Chat }
  | { kind: "restore"; offer: RestoreOffer };

/** At most one thing covers the page. */
export const useOverlay = create<Overlay | null>(() => null);

export function showOverlay(overlay: Overlay): void {
  useOverlay.setState(overlay, true);
}

export function closeOverlay(): void {
  useOverlay.setState(null, true);
}

/** The overlay closes in the render that shows the next page, because an open dialog would keep the focus. */
export function closeOverlayOnNavigation(): () => void {
  // The router announces its own changes of address as events.
  const events = ["popstate", "pushState", "replaceState"];
  let path = location.pathname;
  const onChange = (): void => {
    if (path !== location.pathname) closeOverlay();
    path = location.pathname;
  };
  for (const event of events) addEventListener(event, onChange);
  return () => {
    for (const event of events) removeEventListener(event, onChange);
  };
}
