import { FolderX, MessageSquare, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useChats, useProjects } from "../api/queries.ts";
import { startChat } from "../chats/actions.ts";
import { ChatList } from "../chats/chat-list.tsx";
import { Button } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { ProjectSettings } from "./project-settings.tsx";

export default function ProjectPage({ id, showsSettings }: { id: string; showsSettings: boolean }): ReactNode {
  const { data: projects, error, refetch } = useProjects();
  const project = projects?.find((each) => each.id === id);
  if (!project) {
    return (
      <Page title="Project">
        {error && <ErrorNotice error={error} retry={refetch} />}
        {projects && (
          <Empty icon={FolderX} title="There is no such project">
            Choose one in the sidebar.
          </Empty>
        )}
      </Page>
    );
  }
  const tabs = [
    { href: `/projects/${id}`, label: "Chats", isCurrent: !showsSettings },
    { href: `/projects/${id}/settings`, label: "Project settings", isCurrent: showsSettings },
  ];
  const newChat = (
    <Button look="primary" onClick={() => startChat(id)}>
      <Plus /> New chat
    </Button>
  );
  return (
    <Page title={project.name} actions={newChat}>
      <div className="space-y-4">
        <Tabs label="Project" tabs={tabs} />
        {showsSettings ? <ProjectSettings project={project} /> : <ProjectChats id={id} />}
      </div>
    </Page>
  );
}

function ProjectChats({ id }: { id: string }): ReactNode {
  const chats = useChats().data?.filter(({ projectId }) => projectId === id);
  if (chats?.length !== 0) return chats && <ChatList hidesProject chats={chats} />;
  return (
    <Empty icon={MessageSquare} title="No chats yet">
      Start one with New chat.
    </Empty>
  );
}
