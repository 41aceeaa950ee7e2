import { type ReactNode, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { closeOverlay } from "../app/overlay.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { changeChat } from "./actions.ts";

export function RenameDialog({ chat }: { chat: Chat }): ReactNode {
  const [title, setTitle] = useState(chat.title ?? "");
  return (
    <Dialog title="Rename chat" onClose={closeOverlay}>
      <form
        className="flex gap-2"
        onSubmit={async (event) => {
          event.preventDefault();
          if (await changeChat(chat, { title })) closeOverlay();
        }}
      >
        <input
          aria-label="Title"
          className="field"
          maxLength={limits.labelChars}
          value={title}
          onChange={(event) => setTitle(event.target.value)}
        />
        <Button type="submit" look="primary" disabled={title.trim() === ""}>
          Rename
        </Button>
      </form>
    </Dialog>
  );
}
