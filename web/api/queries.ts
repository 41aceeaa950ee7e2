import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { AccountState } from "../../src/chat/account.ts";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Model } from "../../src/chat/model.ts";
import type { Project } from "../../src/chat/project.ts";
import type { Stats } from "../../src/chat/stats.ts";
import type { Status } from "../../src/chat/status.ts";
import { allPages, api, unwrap } from "./client.ts";
import { type ChatView, newerOf, withLaterChanges } from "./live-lists.ts";

export function useStatus(): UseQueryResult<Status> {
  return useQuery({ queryKey: ["status"], queryFn: () => unwrap(api.status.$get()) });
}

export function useModels(): Model[] {
  const queryFn = (): Promise<Model[]> => allPages((query) => unwrap(api.models.$get({ query })));
  return useQuery({ queryKey: ["models"], queryFn, staleTime: limits.localModelListMs }).data ?? [];
}

export function useAccounts(): UseQueryResult<AccountState[]> {
  const queryFn = (): Promise<AccountState[]> => allPages((query) => unwrap(api.accounts.$get({ query })));
  return useQuery({ queryKey: ["accounts"], queryFn, staleTime: 0 });
}

export function useProjects(): UseQueryResult<Project[]> {
  return useQuery({ queryKey: ["projects"], queryFn: () => allPages((query) => unwrap(api.projects.$get({ query }))) });
}

export function useProject(id: string | undefined): Project | undefined {
  return useProjects().data?.find((project) => project.id === id);
}

/** The newest chat comes first. */
export function useChats(view: ChatView = "active"): UseQueryResult<Chat[]> {
  const fetchAll = (): Promise<Chat[]> => allPages((page) => unwrap(api.chats.$get({ query: { ...page, view } })));
  return useQuery({ queryKey: ["chats", view], queryFn: () => withLaterChanges(view, fetchAll) });
}

export function useChat(id: string | undefined): UseQueryResult<Chat> {
  return useQuery({
    queryKey: ["chat", id],
    queryFn: async ({ client, queryKey }) => {
      const fetched = await unwrap(api.chats[":id"].$get({ param: { id: id ?? "" } }));
      return newerOf(client.getQueryData(queryKey), fetched);
    },
    enabled: id !== undefined,
  });
}

export function useStats(query: { since?: string; projectId?: string; chatId?: string }): UseQueryResult<Stats> {
  return useQuery({
    queryKey: ["stats", query],
    queryFn: () => unwrap(api.stats.$get({ query })),
    staleTime: 0,
    placeholderData: keepPreviousData,
  });
}
