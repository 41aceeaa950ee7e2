import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { ChatChanges } from "../changes/chat-changes.tsx";

export default function ReviewTab({ chat }: { chat: Chat }): ReactNode {
  return (
    <div className="relative min-h-0 flex-1 overflow-y-auto p-4">
      <ChatChanges chatId={chat.id} />
    </div>
  );
}
