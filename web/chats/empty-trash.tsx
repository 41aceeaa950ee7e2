import { Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import type { Erased } from "../../src/chat/project.ts";
import { plural } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { showToast } from "../ui/toasts.tsx";
import { titleOf } from "./actions.ts";

const whatErasingDoes =
  "text is erased from this server, and from search. What a fork still shares is spared. This cannot be undone.";

export function EmptyTrash({ count }: { count: number }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <Button onClick={() => setAsking(true)}>Empty the trash</Button>
      {isAsking && (
        <ConfirmDialog
          title={`Erase ${plural(count, "chat")}?`}
          action="Erase for good"
          run={() => unwrap(api.trash.$delete()).then(showErased)}
          onClose={() => setAsking(false)}
        >
          <p>Their {whatErasingDoes}</p>
        </ConfirmDialog>
      )}
    </>
  );
}

export function EraseChat({ chat }: { chat: Chat }): ReactNode {
  const [isAsking, setAsking] = useState(false);
  const title = titleOf(chat);
  return (
    <>
      <IconButton icon={Trash2} label="Erase" aria-description={title} onClick={() => setAsking(true)} />
      {isAsking && (
        <ConfirmDialog
          title="Erase this chat?"
          action="Erase for good"
          run={() => unwrap(api.trash[":id"].$delete({ param: { id: chat.id } })).then(showErased)}
          onClose={() => setAsking(false)}
        >
          <p className="font-medium">{title}</p>
          <p>Its {whatErasingDoes}</p>
        </ConfirmDialog>
      )}
    </>
  );
}

export function showErased({ chats, keptFolders }: Erased): void {
  const kept = keptFolders.length > 0 ? ` Files were kept in ${keptFolders.join(", ")}` : "";
  showToast({ text: `Erased ${plural(chats, "chat")}.${kept}`, staysOpen: kept !== "" });
}
