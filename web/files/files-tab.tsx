import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { FileBrowser } from "./file-browser.tsx";

export default function FilesTab({ chat }: { chat: Chat }): ReactNode {
  return (
    <div className="relative min-h-0 flex-1 overflow-y-auto p-4">
      <FileBrowser place={{ projectId: chat.projectId, chatId: chat.id }} />
    </div>
  );
}
