import {
  Archive,
  ArchiveRestore,
  FolderGit2,
  FolderInput,
  FolderUp,
  Mail,
  Pencil,
  Star,
  StarOff,
  Trash2,
  Undo2,
  Wrench,
} from "lucide-react";
import { navigate } from "wouter/use-browser-location";
import { shorten } from "../../src/base/text.ts";
import type { Chat, ChatChanges } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Project } from "../../src/chat/project.ts";
import type { Status } from "../../src/chat/status.ts";
import { cache } from "../api/cache.ts";
import { allPages, api, unwrap } from "../api/client.ts";
import { noteChat } from "../api/live-lists.ts";
import { closeOverlay, showOverlay } from "../app/overlay.ts";
import { addToDraft, chatsWithDrafts } from "../composer/draft.ts";
import { focusComposer } from "../composer/focus.ts";
import type { Action } from "../ui/menu.tsx";
import { showError, showToast } from "../ui/toasts.tsx";
import { exportsOf } from "./export.ts";

export function titleOf(chat: Chat): string {
  return chat.title ?? "New chat";
}

/** An untouched chat is reused, so that empty chats do not pile up. */
export async function startChat(projectId: string): Promise<void> {
  const unused = cache.getQueryData<Chat[]>(["chats", "active"])?.find((chat) => isUntouched(chat, projectId));
  // The composer offers the project's default, and makes the worktree with the first send.
  const json = { worktree: false };
  const chat = unused ?? (await applied(unwrap(api.projects[":id"].chats.$post({ param: { id: projectId }, json }))));
  if (!chat) return;
  if (!isShown(chat)) navigate(`/chats/${chat.id}`);
  closeOverlay();
  focusComposer();
}

function isUntouched(chat: Chat, projectId: string): boolean {
  if (chat.projectId !== projectId || chat.status !== "idle" || chat.starred || chat.inTerminal) return false;
  const project = cache.getQueryData<Project[]>(["projects"])?.find(({ id }) => id === projectId);
  const model = project?.model ?? cache.getQueryData<Status>(["status"])?.defaultModel;
  const own = [chat.title, chat.forkedFrom, chat.permissions, chat.continuity, chat.account, chat.worktree];
  const hasDefaults = chat.model === model && chat.thinking === "default" && own.every((value) => value === null);
  return hasDefaults && !chatsWithDrafts().includes(chat.id);
}

export function changeChat({ id }: Pick<Chat, "id">, json: ChatChanges): Promise<Chat | undefined> {
  return applied(unwrap(api.chats[":id"].$patch({ param: { id }, json })));
}

export function restoreChat({ id }: Chat): Promise<Chat | undefined> {
  return applied(unwrap(api.chats[":id"].restore.$post({ param: { id } })));
}

/** A hold stops the agent and also keeps queued turns from starting. */
export function holdChat(id: string): void {
  unwrap(api.chats[":id"].hold.$post({ param: { id } })).catch(showError);
}

export function runSetup(id: string): void {
  unwrap(api.chats[":id"].worktree.setup.$post({ param: { id } })).catch(showError);
}

export function actionsOn(chat: Chat): Record<string, Action[]> {
  if (chat.trashedAt) return { shelve: [{ label: "Restore", icon: Undo2, run: () => restoreChat(chat) }] };
  return {
    mark: [
      {
        label: chat.starred ? "Unstar" : "Star",
        icon: chat.starred ? StarOff : Star,
        run: () => changeChat(chat, { starred: !chat.starred }),
      },
      { label: "Rename", icon: Pencil, run: () => showOverlay({ kind: "rename", chat }) },
      { label: "Mark unread", icon: Mail, run: () => markUnread(chat) },
    ],
    move: [
      { label: "Promote to a project", icon: FolderUp, run: () => showOverlay({ kind: "promote", chat }) },
      { label: "Move to another project", icon: FolderInput, run: () => showOverlay({ kind: "move", chat }) },
      {
        label: chat.worktree ? "Leave the worktree" : "Work in a worktree",
        icon: FolderGit2,
        run: () => showOverlay({ kind: "worktree", chat }),
      },
      ...(chat.worktree ? [{ label: "Run the setup again", icon: Wrench, run: () => runSetup(chat.id) }] : []),
    ],
    export: exportsOf(chat),
    shelve: [
      chat.archived
        ? { label: "Unarchive", icon: ArchiveRestore, run: () => changeChat(chat, { archived: false }) }
        : { label: "Archive", icon: Archive, run: () => archive(chat) },
      { label: "Delete", icon: Trash2, run: () => trash(chat) },
    ],
  };
}

function markUnread(chat: Chat): void {
  // A chat that is on screen would count as read again at once.
  if (isShown(chat)) navigate("/");
  void changeChat(chat, { unread: true });
}

async function archive(chat: Chat): Promise<void> {
  if (await changeChat(chat, { archived: true }))
    offerUndo("Archived", chat, () => changeChat(chat, { archived: false }));
}

/** Deleting cancels the queue, so its text goes to the draft, where it survives a restore. */
async function trash(chat: Chat): Promise<void> {
  const [route, param] = [api.chats[":id"], { id: chat.id }];
  async function remove(): Promise<Chat> {
    // The chat is held first, so that the queue stops changing and includes unread steering prompts.
    await unwrap(route.hold.$post({ param }));
    const open = await allPages((page) => unwrap(route.turns.$get({ param, query: { ...page, open: "true" } })));
    await unwrap(route.$delete({ param }));
    const own = open.reverse().filter(({ startedAt, startedBy }) => !startedAt && !startedBy);
    for (const prompt of own.flatMap(({ prompts }) => prompts)) addToDraft(chat.id, prompt);
    return unwrap(route.$get({ param }));
  }
  if (await applied(remove())) offerUndo("Deleted", chat, () => restoreChat(chat));
}

function offerUndo(done: string, chat: Chat, reverse: () => Promise<Chat | undefined>): void {
  const wasShown = isShown(chat);
  if (wasShown) navigate("/");
  const undo = async (): Promise<void> => {
    if ((await reverse()) && wasShown) navigate(`/chats/${chat.id}`);
  };
  showToast({ text: `${done} “${shorten(titleOf(chat), limits.derivedTitleChars)}”.`, undo });
}

function isShown(chat: Chat): boolean {
  return location.pathname.startsWith(`/chats/${chat.id}`);
}

/** If the server refuses, the user is told why and the result is undefined. */
async function applied(request: Promise<Chat>): Promise<Chat | undefined> {
  try {
    const chat = await request;
    noteChat(chat);
    return chat;
  } catch (error) {
    showError(error);
    return undefined;
  }
}
