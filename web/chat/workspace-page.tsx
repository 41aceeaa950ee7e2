import { ArrowLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link, Redirect } from "wouter";
import { isNotFound } from "../api/failure.ts";
import { useChat } from "../api/queries.ts";
import { ChatChanges } from "../changes/chat-changes.tsx";
import { Uncommitted } from "../changes/uncommitted.tsx";
import { titleOf } from "../chats/actions.ts";
import { FileBrowser } from "../files/file-browser.tsx";
import { TrustNotice } from "../projects/trust.tsx";
import { buttonClass } from "../ui/button.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";
import { Tabs } from "../ui/tabs.tsx";

const labels = { changes: "This chat’s changes", uncommitted: "Uncommitted", files: "Files" };

export default function WorkspacePage({ id, tab }: { id: string; tab: keyof typeof labels }): ReactNode {
  const { data: chat, error, refetch } = useChat(id);
  // The chat's own page says that it was erased.
  if (isNotFound(error)) return <Redirect replace to={`/chats/${id}`} />;
  const place = chat && { projectId: chat.projectId, chatId: id };
  const tabs = Object.entries(labels).map(([name, label]) => ({
    href: `/chats/${id}/${name}`,
    label,
    isCurrent: name === tab,
  }));
  const back = (
    <Link href={`/chats/${id}`} className={`${buttonClass("quiet")} max-md:hidden`}>
      <ArrowLeft /> Back to the chat
    </Link>
  );
  return (
    <Page title={chat ? titleOf(chat) : "Chat"} actions={back}>
      <div className="space-y-4">
        <Tabs label="Workspace" tabs={tabs} />
        {error && <ErrorNotice error={error} retry={refetch} />}
        {place && tab === "changes" && <ChatChanges chatId={id} />}
        {place && tab === "uncommitted" && <TrustNotice projectId={place.projectId} />}
        {place && tab === "uncommitted" && <Uncommitted place={place} />}
        {place && tab === "files" && <FileBrowser place={place} />}
      </div>
    </Page>
  );
}
