import { Archive, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { useChats } from "../api/queries.ts";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";
import { ChatList } from "./chat-list.tsx";
import { EmptyTrash } from "./empty-trash.tsx";

const shelves = {
  archived: { title: "Archive", icon: Archive, about: "An archived chat leaves the sidebar and keeps its history." },
  trash: { title: "Trash", icon: Trash2, about: "A deleted chat waits here, and can be restored." },
};

/** This page lists the chats that the sidebar leaves out. */
export default function ShelfPage({ view }: { view: keyof typeof shelves }): ReactNode {
  const { data: chats, error, refetch } = useChats(view);
  const { title, icon, about } = shelves[view];
  return (
    <Page title={title} actions={view === "trash" && chats && chats.length > 0 && <EmptyTrash count={chats.length} />}>
      {error && <ErrorNotice error={error} retry={refetch} />}
      {chats?.length === 0 && (
        <Empty icon={icon} title={`The ${title.toLowerCase()} is empty`}>
          {about}
        </Empty>
      )}
      {chats && chats.length > 0 && <ChatList chats={chats} />}
    </Page>
  );
}
