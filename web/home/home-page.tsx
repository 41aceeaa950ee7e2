import { useQuery } from "@tanstack/react-query";
import { MessageSquare, Plus } from "lucide-react";
import { lazy, type ReactNode } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { api, unwrap } from "../api/client.ts";
import { useIsLost } from "../api/live-lists.ts";
import { useChats, useProjects } from "../api/queries.ts";
import { ApprovalCard } from "../approvals/approval-card.tsx";
import { startChat } from "../chats/actions.ts";
import { ChatList } from "../chats/chat-list.tsx";
import { useCurrentProjectId } from "../chats/current.ts";
import { needsUser } from "../chats/status-mark.tsx";
import { Button } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Page, Section } from "../ui/page.tsx";

const FirstRun = lazy(() => import("./first-run.tsx"));

const urgency = { waiting: 0, failed: 1, idle: 2, running: 3 };

export function HomePage(): ReactNode {
  const { data: chats, error, refetch } = useChats();
  const projects = useProjects().data;
  const projectId = useCurrentProjectId();
  if (projects?.length === 0) return <FirstRun />;

  const newChat = projectId && (
    <Button look="primary" onClick={() => startChat(projectId)}>
      <Plus /> New chat
    </Button>
  );
  return (
    <Page title="Home" actions={newChat}>
      {error && <ErrorNotice error={error} retry={refetch} />}
      {chats?.length === 0 && (
        <Empty icon={MessageSquare} title="No chats yet">
          Start one with New chat. This page will show what needs you and what is running, in every project.
        </Empty>
      )}
      {chats && chats.length > 0 && <Overview chats={chats} />}
    </Page>
  );
}

function Overview({ chats }: { chats: Chat[] }): ReactNode {
  const isLost = useIsLost();
  const needing = chats.filter(needsUser).sort((a, b) => urgency[a.status] - urgency[b.status]);
  const isRunning = (chat: Chat): boolean =>
    chat.status === "running" || (!needsUser(chat) && !!chat.followed?.running);
  const running = chats.filter(isRunning);
  const recent = chats.filter((chat) => !needsUser(chat) && !isRunning(chat)).slice(0, limits.recentChats);
  return (
    <>
      <Section title="Needs you">
        {needing.length === 0 ? (
          <p className="text-muted">{isLost ? "Not known until the server is back." : "Nothing is waiting for you."}</p>
        ) : (
          <ChatList chats={needing} renderDetail={(chat) => chat.status === "waiting" && <Requests chat={chat} />} />
        )}
      </Section>
      {running.length > 0 && (
        <Section title={isLost ? "State unknown" : "Running"}>
          <ChatList chats={running} />
        </Section>
      )}
      {recent.length > 0 && (
        <Section title="Recent">
          <ChatList chats={recent} />
        </Section>
      )}
    </>
  );
}

/** The user can answer these without opening the chat. */
function Requests({ chat }: { chat: Chat }): ReactNode {
  const { data } = useQuery({
    queryKey: ["approvals", chat.id, chat.lastEventId],
    queryFn: () => unwrap(api.approvals.$get({ query: { chatId: chat.id } })),
    placeholderData: (previous) => previous,
  });
  return (
    <div className="-mt-2 px-3 pb-1">
      {data?.items.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval} />
      ))}
    </div>
  );
}
