import { ChevronDown, ChevronRight, Plus } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Project } from "../../src/chat/project.ts";
import { formatCount } from "../../src/wording/amounts.ts";
import { load, save } from "../app/storage.ts";
import { startChat } from "../chats/actions.ts";
import { useShownChat } from "../chats/current.ts";
import { IconButton } from "../ui/button.tsx";
import { ChatRow, NavLink, rowClass } from "./rows.tsx";

export function ProjectGroup({ project, name, chats }: { project: Project; name: string; chats: Chat[] }): ReactNode {
  const key = `folded:${project.id}`;
  const [isFolded, setFolded] = useState(() => load<boolean>(key) ?? false);
  const shownId = useShownChat()?.id;
  // However old, and even in a folded project, a chat that is open or at work stays in sight.
  const isActive = ({ id, status }: Chat): boolean => id === shownId || status === "running" || status === "waiting";
  const listed = chats.filter((chat, index) => isActive(chat) || (!isFolded && index < limits.sidebarChats));

  function toggle(): void {
    save(key, isFolded ? undefined : true);
    setFolded(!isFolded);
  }

  return (
    <div>
      <div className="flex items-center gap-1 px-1 pointer-coarse:gap-0 pointer-coarse:pl-0">
        <IconButton
          small
          icon={isFolded ? ChevronRight : ChevronDown}
          label={`${isFolded ? "Unfold" : "Fold"} ${name}`}
          onClick={toggle}
        />
        <NavLink
          href={`/projects/${project.id}`}
          title={project.path}
          className="min-w-0 flex-1 content-center truncate py-1 text-xs font-medium text-muted hover:text-ink aria-[current]:text-ink"
        >
          {name}
        </NavLink>
        <IconButton small icon={Plus} label={`New chat in ${name}`} onClick={() => startChat(project.id)} />
      </div>
      <ul aria-label={name} className="space-y-px">
        {listed.map((chat) => (
          <ChatRow key={chat.id} chat={chat} />
        ))}
      </ul>
      {!isFolded && listed.length < chats.length && (
        <Link href={`/projects/${project.id}`} className={`${rowClass} pl-8 text-xs text-muted`}>
          {formatCount(chats.length - listed.length)} more
        </Link>
      )}
    </div>
  );
}
