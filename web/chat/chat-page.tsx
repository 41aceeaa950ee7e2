import { MessageSquare } from "lucide-react";
import { lazy, type ReactNode, Suspense, useEffect } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import type { Chat } from "../../src/chat/chat.ts";
import type { Project } from "../../src/chat/project.ts";
import { retirementIn } from "../../src/wording/models.ts";
import { isPassing } from "../api/failure.ts";
import { useChat, useModels, useProject } from "../api/queries.ts";
import { usePresence } from "../automation/presence.ts";
import { BranchSwitcher } from "../branches/branch-switcher.tsx";
import { changeChat, restoreChat, titleOf } from "../chats/actions.ts";
import { ChatMenu } from "../chats/chat-menu.tsx";
import { Composer } from "../composer/composer.tsx";
import { Conversation } from "../conversation/conversation.tsx";
import { FamilyBar } from "../family/family-bar.tsx";
import { FeedProvider } from "../feed/context.tsx";
import { FindButtons } from "../find/buttons.tsx";
import { StandInNotice } from "../import/stand-in-notice.tsx";
import type { PanelTab } from "../panel/address.ts";
import { TrustNotice } from "../projects/trust.tsx";
import { Jump } from "../search/jump.tsx";
import { ProviderProblem } from "../settings/providers.tsx";
import { Button } from "../ui/button.tsx";
import { Empty, Notice } from "../ui/notice.tsx";
import { TitleBar } from "../ui/page.tsx";
import { useWorktreeChoice } from "../worktree/choice.ts";
import { BackgroundTasks } from "./background-tasks.tsx";
import { TerminalNotice, WorkspaceLinks } from "./whereabouts.tsx";

const RemovedAccount = lazy(() => import("./removed-account.tsx"));
const CompareBar = lazy(() => import("../compare/compare-bar.tsx"));
const ContextPanel = lazy(() => import("../continuity/context-panel.tsx"));
const Panel = lazy(() => import("../panel/panel.tsx"));
const RetiredModel = lazy(() => import("./retired-model.tsx"));
const SetupCard = lazy(() => import("../worktree/setup-card.tsx"));

export function ChatPage({ id, panel }: { id: string; panel?: PanelTab | "context" }): ReactNode {
  const { data: chat, error } = useChat(id);
  const project = useProject(chat?.projectId);
  useMarkRead(chat);
  usePresence(id);
  const tab = panel === "context" ? undefined : panel;
  const parent = project && (
    <Link
      href={`/projects/${project.id}`}
      className="max-w-1/3 truncate text-muted after:ml-2 after:mr-1 after:text-edge after:content-['/'] hover:text-ink max-sm:hidden"
    >
      {project.name}
    </Link>
  );
  const actions = chat && (
    <>
      <BranchSwitcher chatId={id} />
      <FindButtons />
      {!tab && <WorkspaceLinks chat={chat} />}
      <ChatMenu chat={chat} />
    </>
  );
  return (
    <FeedProvider chatId={id}>
      <div className="relative flex min-h-0 flex-1">
        {/* A chat that the panel covers keeps its size, and so its scroll position. */}
        <div className="flex min-w-0 flex-1 flex-col has-[+[data-wide]]:invisible max-lg:has-[+section]:invisible">
          <TitleBar title={chat ? titleOf(chat) : "Chat"} parent={parent} actions={actions} />
          <Conversation welcome={project && <Welcome chat={chat} project={project} />} />
          {(!error || isPassing(error)) && <Foot id={id} chat={chat} />}
        </div>
        <Suspense>{chat && tab && <Panel chat={chat} tab={tab} />}</Suspense>
      </div>
      <Suspense>
        {chat && panel === "context" && (
          <ContextPanel chat={chat} onClose={() => navigate(`/chats/${id}`, { replace: true })} />
        )}
      </Suspense>
    </FeedProvider>
  );
}

function Welcome({ chat, project }: { chat: Chat | undefined; project: Project }): ReactNode {
  const place = useWorktreeChoice(chat)?.isOn ? "a new worktree of " : "";
  return (
    <Empty icon={MessageSquare} title={`What should be done in ${project.name}?`}>
      <p className="wrap-anywhere">
        The agent works in {place}
        <span className="font-mono text-xs">{chat?.worktree ?? project.path}</span>. It keeps going when you close this
        page.
      </p>
    </Empty>
  );
}

function Foot({ id, chat }: { id: string; chat: Chat | undefined }): ReactNode {
  const isRetired = retirementIn(useModels(), chat?.model);
  if (chat?.trashedAt) {
    return (
      <div className="column pb-4">
        <Notice tone="warn" detail="This chat is in the trash." remedy="Restore it to go on.">
          <Button onClick={() => restoreChat(chat)}>Restore</Button>
        </Notice>
      </div>
    );
  }
  return (
    <div className="column space-y-2">
      {chat?.archived && (
        <Notice tone="warn" detail="This chat is archived." remedy="It is not shown in the sidebar.">
          <Button onClick={() => changeChat(chat, { archived: false })}>Unarchive</Button>
        </Notice>
      )}
      <Jump />
      {chat && <StandInNotice projectId={chat.projectId} />}
      {chat && chat.status !== "waiting" && <TrustNotice projectId={chat.projectId} />}
      {chat && <ProviderProblem model={chat.model} />}
      <Suspense>
        {chat && isRetired && <RetiredModel model={chat.model} switchTo={(model) => changeChat(chat, { model })} />}
      </Suspense>
      <Suspense>{chat?.account && <RemovedAccount chat={chat} />}</Suspense>
      {chat && <TerminalNotice chat={chat} />}
      <Suspense>{chat?.comparison && <CompareBar chat={chat} />}</Suspense>
      {chat && <FamilyBar chat={chat} />}
      <Suspense>{chat?.checkout?.setup && <SetupCard chat={chat} />}</Suspense>
      <BackgroundTasks />
      <Composer chatId={id} />
    </div>
  );
}

/** A chat counts as read only while its tab can be seen. */
export function useMarkRead(chat: Chat | undefined): void {
  useEffect(() => {
    if (!chat?.unread || chat.trashedAt) return;
    const markRead = (): void => void (document.hidden || changeChat(chat, { unread: false }));
    markRead();
    document.addEventListener("visibilitychange", markRead);
    return () => document.removeEventListener("visibilitychange", markRead);
  }, [chat]);
}
