import { create } from "zustand";
import type { Chat } from "../../src/chat/chat.ts";
import type { ListEvent } from "../../src/chat/event.ts";
import type { Project } from "../../src/chat/project.ts";
import { cache } from "./cache.ts";
import { follow } from "./socket.ts";

export type ChatView = "active" | "archived" | "trash";

export const useConnection = create<"connecting" | "open" | "lost">(() => "connecting");

export function useIsLost(): boolean {
  return useConnection((connection) => connection === "lost");
}

/** This keeps cached chats and projects in sync until the returned function is called. */
export function followLists(): () => void {
  return follow<ListEvent>({
    path: () => "/api/events",
    onEvent: (event) => {
      if (event.type === "chat") noteChat(event.chat);
      if (event.type === "project") noteProject(event.project);
      if (event.type === "erased") forgetChat(event.chatId);
      if (event.type === "projectErased") forgetProject(event.projectId);
    },
    onOpen: () => {
      useConnection.setState("open");
      // These events have no ids, so only a fresh request can recover the missed ones.
      const underWay = cache.refetchQueries({ fetchStatus: "fetching" }, { cancelRefetch: false });
      void underWay.then(() => cache.invalidateQueries());
    },
    onLost: () => {
      useConnection.setState("lost");
      // A socket does not say why it was refused. A request shows whether the user was signed out.
      void cache.invalidateQueries({ queryKey: ["status"] }, { cancelRefetch: false });
    },
  });
}

const views: ChatView[] = ["active", "archived", "trash"];
const fetchesUnderWay = new Set<Chat[]>();

export function noteChat(chat: Chat): void {
  cache.setQueryData<Chat>(["chat", chat.id], (known) => newerOf(known, chat));
  for (const view of views) cache.setQueryData<Chat[]>(["chats", view], (list) => list && withChat(view, list, chat));
  for (const changes of fetchesUnderWay) changes.push(chat);
}

function forgetChat(chatId: string): void {
  for (const view of views)
    cache.setQueryData<Chat[]>(["chats", view], (list) => list?.filter(({ id }) => id !== chatId));
  void cache.resetQueries({ queryKey: ["chat", chatId] });
}

function forgetProject(projectId: string): void {
  cache.setQueryData<Project[]>(["projects"], (list) => list?.filter(({ id }) => id !== projectId));
}

export function noteProject(project: Project): void {
  cache.setQueryData<Project[]>(["projects"], (list) =>
    list?.some(({ id }) => id === project.id)
      ? list.map((each) => (each.id === project.id ? project : each))
      : list && [...list, project],
  );
}

/** A list that was read before a change, and arrives after it, must not undo that change. */
export async function withLaterChanges(view: ChatView, fetchList: () => Promise<Chat[]>): Promise<Chat[]> {
  const changes: Chat[] = [];
  fetchesUnderWay.add(changes);
  const list = await fetchList().finally(() => fetchesUnderWay.delete(changes));
  return changes.reduce((all, chat) => withChat(view, all, chat), list);
}

function withChat(view: ChatView, list: Chat[], changed: Chat): Chat[] {
  const known = list.find(({ id }) => id === changed.id);
  const chat = newerOf(known, changed);
  const others = list.filter((each) => each !== known);
  if (viewOf(chat) !== view) return others;
  return [chat, ...others].sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt));
}

export function newerOf(known: Chat | undefined, heard: Chat): Chat {
  return known && known.lastEventId > heard.lastEventId ? known : heard;
}

function viewOf(chat: Chat): ChatView {
  if (chat.trashedAt) return "trash";
  return chat.archived ? "archived" : "active";
}
