import { FileDiff, FolderOpen, GitMerge, type LucideIcon, Play, SquareTerminal } from "lucide-react";
import { type ComponentType, lazy } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { ReviewTab } from "../review/review-tab.tsx";
import type { PanelTab } from "./address.ts";

interface Tab {
  label: string;
  icon: LucideIcon;
  /** The view fills a column of the panel's height, and does its own scrolling. */
  View: ComponentType<{ chat: Chat }>;
  /** A tab that does not suit the chat is left out of the bar. Its address still works. */
  isOffered?: (chat: Chat) => boolean;
}

/** Review comes with the panel, which spares the usual tab a second wait. */
export const tabs: Record<PanelTab, Tab> = {
  review: { label: "Review", icon: FileDiff, View: ReviewTab },
  run: { label: "Run", icon: Play, View: lazy(() => import("../run/run-tab.tsx")) },
  terminal: { label: "Terminal", icon: SquareTerminal, View: lazy(() => import("../shell/shell-tab.tsx")) },
  merge: {
    label: "Merge",
    icon: GitMerge,
    View: lazy(() => import("../merge/merge-tab.tsx")),
    isOffered: ({ checkout }) => Boolean(checkout),
  },
  files: { label: "Files", icon: FolderOpen, View: lazy(() => import("../files/files-tab.tsx")) },
};
