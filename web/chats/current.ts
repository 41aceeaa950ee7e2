import { useRoute } from "wouter";
import type { Chat } from "../../src/chat/chat.ts";
import { useChat, useChats, useProjects } from "../api/queries.ts";

export function useShownChat(): Chat | undefined {
  const [, params] = useRoute("/chats/:id/:panel?");
  return useChat(params?.id).data;
}

/** A new chat goes to the project on screen, or else to the one used last. */
export function useCurrentProjectId(): string | undefined {
  const [, params] = useRoute("/projects/:id/:tab?");
  const shownChat = useShownChat();
  const latestChat = useChats().data?.[0];
  const projects = useProjects().data ?? [];
  const shownProject = projects.find(({ id }) => id === params?.id);
  return shownProject?.id ?? shownChat?.projectId ?? latestChat?.projectId ?? projects[0]?.id;
}
