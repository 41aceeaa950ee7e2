import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { api, unwrap } from "../api/client.ts";
import { noteChat } from "../api/live-lists.ts";
import { closeOverlay } from "../app/overlay.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Form, SubmitButton } from "../ui/form.tsx";
import { useUnsaved } from "../ui/unsaved.ts";

export function RenameDialog({ chat }: { chat: Chat }): ReactNode {
  const [title, setTitle, forget] = useUnsaved(`rename:${chat.id}`, chat.title ?? "");
  async function rename(): Promise<void> {
    noteChat(await unwrap(api.chats[":id"].$patch({ param: { id: chat.id }, json: { title } })));
    closeOverlay();
    forget();
  }
  return (
    <Dialog title="Rename chat" onClose={closeOverlay}>
      <Form className="flex flex-wrap gap-2" submit={rename}>
        <input
          aria-label="Title"
          className="field w-0 flex-1"
          maxLength={limits.labelChars}
          value={title}
          onChange={(event) => setTitle(event.target.value)}
        />
        <SubmitButton look="primary" disabled={title.trim() === ""}>
          Rename
        </SubmitButton>
      </Form>
    </Dialog>
  );
}
