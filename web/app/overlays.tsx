import { lazy, type ReactNode, Suspense } from "react";
import { RenameDialog } from "../chats/rename-dialog.tsx";
import { Palette } from "../commands/palette.tsx";
import { ShortcutSheet } from "../commands/shortcut-sheet.tsx";
import { Sidebar } from "../sidebar/sidebar.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { closeOverlay, useOverlay } from "./overlay.ts";

const MoveDialog = lazy(() => import("../chats/move-dialog.tsx"));
const RestoreDialog = lazy(() => import("../changes/restore-dialog.tsx"));

export function Overlays(): ReactNode {
  const overlay = useOverlay();
  switch (overlay?.kind) {
    case "sidebar":
      return (
        <Dialog bare title="Sidebar" place="left" onClose={closeOverlay}>
          <Sidebar />
        </Dialog>
      );
    case "palette":
      return <Palette />;
    case "shortcuts":
      return <ShortcutSheet />;
    case "rename":
      return <RenameDialog chat={overlay.chat} />;
    case "promote":
    case "move":
    case "worktree":
      return (
        <Suspense>
          <MoveDialog kind={overlay.kind} chat={overlay.chat} />
        </Suspense>
      );
    case "restore":
      return (
        <Suspense>
          <RestoreDialog offer={overlay.offer} />
        </Suspense>
      );
    default:
      return null;
  }
}
