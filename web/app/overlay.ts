import { create } from "zustand";
import type { Chat } from "../../src/chat/chat.ts";
import type { RestoreOffer } from "../changes/rewind.ts";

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
