import { FolderX, MessageSquare, Plus } from "lucide-react";
import type { ReactNode } from "react";
import { useChats, useProjects } from "../api/queries.ts";
import { startChat } from "../chats/actions.ts";
import { ChatList } from "../chats/chat-list.tsx";
import { FileBrowser } from "../files/file-browser.tsx";
import { ProjectChanges } from "../review/project-changes.tsx";
import { Button } from "../ui/button.tsx";
import { Empty, ErrorNotice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";
import { Tabs } from "../ui/tabs.tsx";
import { DeleteProject } from "./delete-project.tsx";
import { ProjectSettings } from "./project-settings.tsx";
import { TrustNotice } from "./trust.tsx";

const labels = { "": "Chats", files: "Files", changes: "Changes", settings: "Project settings" };

export default function ProjectPage({ id, tab = "" }: { id: string; tab?: string }): ReactNode {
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
  const tabs = Object.entries(labels).map(([name, label]) => ({
    href: `/projects/${id}${name && `/${name}`}`,
    label,
    isCurrent: name === tab,
  }));
  const newChat = (
    <Button look="primary" onClick={() => startChat(id)}>
      <Plus /> New chat
    </Button>
  );
  return (
    <Page title={project.name} actions={newChat}>
      <div className="space-y-4">
        <Tabs label="Project" tabs={tabs} />
        <TrustNotice projectId={id} />
        {tab === "" && <ProjectChats id={id} />}
        {tab === "files" && <FileBrowser place={{ projectId: id }} />}
        {tab === "changes" && <ProjectChanges projectId={id} />}
        {tab === "settings" && <ProjectSettings project={project} />}
        {tab === "settings" && <DeleteProject project={project} />}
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
