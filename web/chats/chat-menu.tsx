import { Ellipsis } from "lucide-react";
import type { ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { IconButton } from "../ui/button.tsx";
import { Menu, MenuActions } from "../ui/menu.tsx";
import { actionsOn, titleOf } from "./actions.ts";

/** In a list the button is small, and its description names its chat. */
export function ChatMenu({ chat, inList }: { chat: Chat; inList?: boolean }): ReactNode {
  const trigger = inList ? (
    <IconButton small icon={Ellipsis} label="More" aria-description={titleOf(chat)} />
  ) : (
    <IconButton icon={Ellipsis} label="Chat actions" />
  );
  return (
    <Menu trigger={trigger}>
      {Object.entries(actionsOn(chat)).map(([kind, actions]) => (
        <MenuActions key={kind} actions={actions} />
      ))}
    </Menu>
  );
}
