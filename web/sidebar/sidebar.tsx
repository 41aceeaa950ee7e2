import {
  AlarmClock,
  Archive,
  ChartColumn,
  FolderPlus,
  House,
  Import,
  Keyboard,
  type LucideIcon,
  Search,
  Settings,
  SquarePen,
  TextSearch,
  Trash2,
} from "lucide-react";
import type { ReactNode } from "react";
import { useChats, useProjects } from "../api/queries.ts";
import { showOverlay } from "../app/overlay.ts";
import { startChat } from "../chats/actions.ts";
import { useCurrentProjectId } from "../chats/current.ts";
import { needsUser } from "../chats/status-mark.tsx";
import { nameOf } from "../projects/name.ts";
import { IconButton } from "../ui/button.tsx";
import { modifierName } from "../ui/keys.ts";
import { ProjectGroup } from "./project-group.tsx";
import { ChatRow, NavLink, rowClass } from "./rows.tsx";

export function Sidebar(): ReactNode {
  const projects = useProjects().data ?? [];
  const chats = useChats().data ?? [];
  const projectId = useCurrentProjectId();
  const starred = chats.filter((chat) => chat.starred);
  const needing = chats.filter(needsUser).length;
  return (
    <nav aria-label="Sidebar" className="flex min-h-0 flex-1 flex-col">
      <div className="flex h-12 shrink-0 items-center gap-2 pr-2 pl-3.5 font-semibold">
        <img src="/icon.svg" alt="" className="size-5" /> Throughline
        {projectId && (
          <IconButton icon={SquarePen} label="New chat" className="ml-auto" onClick={() => startChat(projectId)} />
        )}
      </div>
      <div className="space-y-px px-2">
        <button type="button" className={rowClass} onClick={() => showOverlay({ kind: "palette" })}>
          <Search className="text-muted" /> Go to…
          <kbd className="ml-auto font-sans text-xs text-muted pointer-coarse:hidden">{modifierName} K</kbd>
        </button>
        <NavLink href="/search" className={rowClass}>
          <TextSearch className="text-muted" /> Search
        </NavLink>
        <NavLink href="/" className={rowClass}>
          <House className="text-muted" /> Home
          {needing > 0 && (
            <span className="ml-auto rounded-full bg-accent px-1.5 text-xs font-medium text-on-accent tabular-nums">
              {needing} <span className="sr-only">need you</span>
            </span>
          )}
        </NavLink>
      </div>
      <div className="relative min-h-0 flex-1 space-y-3 overflow-y-auto px-2 py-3">
        {starred.length > 0 && (
          <div>
            <p className="px-2 py-1 text-xs font-medium text-muted">Starred</p>
            <ul aria-label="Starred" className="space-y-px">
              {starred.map((chat) => (
                <ChatRow key={chat.id} chat={chat} />
              ))}
            </ul>
          </div>
        )}
        {projects.map((project) => (
          <ProjectGroup
            key={project.id}
            project={project}
            name={nameOf(project, projects)}
            chats={chats.filter((chat) => chat.projectId === project.id && !chat.starred)}
          />
        ))}
      </div>
      <div className="space-y-px border-t px-2 pt-2">
        <NavLink href="/projects/new" className={`${rowClass} text-muted`}>
          <FolderPlus /> Add a project
        </NavLink>
        <NavLink href="/import" className={`${rowClass} text-muted`}>
          <Import /> Import chats
        </NavLink>
      </div>
      <div className="flex items-center gap-1 p-2">
        <FootLink href="/usage" icon={ChartColumn} label="Usage" />
        <FootLink href="/automation" icon={AlarmClock} label="Automation" />
        <FootLink href="/archive" icon={Archive} label="Archive" />
        <FootLink href="/trash" icon={Trash2} label="Trash" />
        <FootLink href="/settings" icon={Settings} label="Settings" />
        <IconButton
          icon={Keyboard}
          label="Keyboard shortcuts"
          className="ml-auto pointer-coarse:hidden"
          onClick={() => showOverlay({ kind: "shortcuts" })}
        />
      </div>
    </nav>
  );
}

function FootLink({ href, icon: Icon, label }: { href: string; icon: LucideIcon; label: string }): ReactNode {
  return (
    <NavLink
      href={href}
      title={label}
      className="grid min-h-8 min-w-8 place-items-center rounded-md text-xs text-muted hover:bg-fill hover:text-ink aria-[current]:bg-fill aria-[current]:text-ink pointer-coarse:flex-auto pointer-coarse:gap-0.5 pointer-coarse:py-1"
    >
      <Icon /> <span className="not-pointer-coarse:sr-only">{label}</span>
    </NavLink>
  );
}
