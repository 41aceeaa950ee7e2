import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { Uncommitted } from "../changes/uncommitted.tsx";

export default function UncommittedTab({ chat }: { chat: Chat }): ReactNode {
  return (
    <div className="relative min-h-0 flex-1 overflow-y-auto p-4">
      <Uncommitted place={{ projectId: chat.projectId, chatId: chat.id }} />
    </div>
  );
}
