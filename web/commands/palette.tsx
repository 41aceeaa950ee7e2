import { Command } from "cmdk";
import { ChartColumn, Folder, Keyboard, MessageSquare, Moon, Plus, Sun, SunMoon } from "lucide-react";
import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { limits } from "../../src/chat/limits.ts";
import { useChats, useProjects } from "../api/queries.ts";
import { closeOverlay, showOverlay } from "../app/overlay.ts";
import { actionsOn, startChat, titleOf } from "../chats/actions.ts";
import { useShownChat } from "../chats/current.ts";
import { setTheme } from "../settings/theme.ts";
import { Dialog } from "../ui/dialog.tsx";
import type { Action } from "../ui/menu.tsx";
import { matchWords, SearchList } from "../ui/search-list.tsx";
import { places } from "./places.ts";

type Entry = Action & { /** An id is needed where labels can repeat. */ id?: string; hint?: string };

const everywhere: Entry[] = [
  ...places.map(({ label, icon, href }) => ({ label, icon, run: () => navigate(href) })),
  { label: "Keyboard shortcuts", icon: Keyboard, run: () => showOverlay({ kind: "shortcuts" }) },
  { label: "Light theme", icon: Sun, run: () => setTheme("light") },
  { label: "Dark theme", icon: Moon, run: () => setTheme("dark") },
  { label: "System theme", icon: SunMoon, run: () => setTheme("system") },
];

export function Palette(): ReactNode {
  const [search, setSearch] = useState("");
  const [pages, setPages] = useState<Record<string, number>>({});
  const groups = Object.entries(useEntries()).map(([heading, entries]) => {
    const matching = entries.filter(({ label, hint = "" }) => matchWords(search, `${label} ${hint}`));
    const isCutShort = !search && heading === "Chats";
    const count =
      (isCutShort ? limits.recentChats : limits.defaultPageItems) + (pages[heading] ?? 0) * limits.pageItems;
    return { heading, entries: matching.slice(0, count), hasMore: matching.length > count };
  });
  return (
    <Dialog bare title="Command palette" onClose={closeOverlay}>
      <SearchList label="Find a chat, a project or a command" search={search} onSearch={setSearch}>
        {groups
          .filter(({ entries }) => entries.length > 0)
          .map(({ heading, entries, hasMore }) => (
            <Command.Group key={heading} heading={heading}>
              {entries.map(({ label, id = label, hint, icon: Icon, run }) => (
                <Command.Item
                  key={id}
                  value={`${heading} ${id}`}
                  className="option"
                  onSelect={() => {
                    closeOverlay();
                    run();
                  }}
                >
                  <Icon className="text-muted" />
                  <span className="truncate">{label}</span>{" "}
                  <span className="ml-auto max-w-1/3 shrink-0 truncate text-xs text-muted">{hint}</span>
                </Command.Item>
              ))}
              {hasMore && (
                <Command.Item
                  value={`${heading} more`}
                  className="option text-muted"
                  onSelect={() => setPages({ ...pages, [heading]: (pages[heading] ?? 0) + 1 })}
                >
                  Show more
                </Command.Item>
              )}
            </Command.Group>
          ))}
      </SearchList>
    </Dialog>
  );
}

function useEntries(): Record<string, Entry[]> {
  const shown = useShownChat();
  const chats = useChats().data ?? [];
  const projects = useProjects().data ?? [];
  return {
    Chats: chats
      .filter(({ id }) => id !== shown?.id)
      .map((chat) => ({
        id: chat.id,
        label: titleOf(chat),
        hint: projects.find(({ id }) => id === chat.projectId)?.name,
        icon: MessageSquare,
        run: () => navigate(`/chats/${chat.id}`),
      })),
    "This chat": shown
      ? [
          ...Object.values(actionsOn(shown)).flat(),
          { label: "Context and cost", icon: ChartColumn, run: () => navigate(`/chats/${shown.id}/context`) },
        ]
      : [],
    Projects: projects.flatMap(({ id, name }) => [
      { id: `new ${id}`, label: `New chat in ${name}`, icon: Plus, run: () => startChat(id) },
      { id, label: name, icon: Folder, run: () => navigate(`/projects/${id}`) },
    ]),
    App: everywhere,
  };
}
