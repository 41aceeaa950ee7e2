import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { useAccounts } from "../api/queries.ts";
import { changeChat } from "../chats/actions.ts";
import { Button } from "../ui/button.tsx";
import { Notice } from "../ui/notice.tsx";

/** This is for a chat that is pinned to an account. */
export default function RemovedAccount({ chat }: { chat: Chat }): ReactNode {
  const isRemoved = useAccounts().data?.every(({ name }) => name !== chat.account);
  return (
    isRemoved && (
      <Notice tone="warn" detail={`Account '${chat.account}' was removed.`} remedy="The chat goes on with another.">
        <Button onClick={() => changeChat(chat, { account: null })}>Unpin</Button>
      </Notice>
    )
  );
}
