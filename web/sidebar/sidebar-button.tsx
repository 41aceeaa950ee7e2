import { PanelLeft } from "lucide-react";
import type { ReactNode } from "react";
import { plural } from "../../src/wording/amounts.ts";
import { useChats } from "../api/queries.ts";
import { showOverlay } from "../app/overlay.ts";
import { useShownChat } from "../chats/current.ts";
import { needsUser } from "../chats/status-mark.tsx";
import { IconButton } from "../ui/button.tsx";

/** On a narrow screen the sidebar and its marks are out of sight, so the button that opens it carries one. */
export function SidebarButton(): ReactNode {
  const shown = useShownChat();
  const needing = useChats().data?.filter((chat) => needsUser(chat) && chat.id !== shown?.id).length ?? 0;
  return (
    <div className="relative flex md:hidden">
      <IconButton
        icon={PanelLeft}
        label="Open the sidebar"
        aria-description={needing > 0 ? plural(needing, "chat needs you", "chats need you") : undefined}
        onClick={() => showOverlay({ kind: "sidebar" })}
      />
      {needing > 0 && (
        <span className="pointer-events-none absolute top-1/5 right-1/5 size-2 rounded-full bg-accent ring-2 ring-canvas" />
      )}
    </div>
  );
}
