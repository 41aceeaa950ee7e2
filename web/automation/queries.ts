import { type UseInfiniteQueryResult, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Curator } from "../../src/chat/curator.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Channel } from "../../src/chat/notification.ts";
import type { Trigger, TriggerRun } from "../../src/chat/trigger.ts";
import { allPages, api, unwrap } from "../api/client.ts";
import { usePages } from "../api/pages.ts";

/** No event reports changes to these, so a visible page polls them. */
const watched = { staleTime: 0, refetchInterval: limits.automationPollMs };

export function useTriggers(): UseQueryResult<Trigger[]> {
  const queryFn = (): Promise<Trigger[]> => allPages((query) => unwrap(api.triggers.$get({ query })));
  return useQuery({ queryKey: ["triggers"], queryFn, ...watched });
}

export function useTrigger(id: string): UseQueryResult<Trigger> {
  const queryFn = (): Promise<Trigger> => unwrap(api.triggers[":id"].$get({ param: { id } }));
  return useQuery({ queryKey: ["triggers", id], queryFn, ...watched });
}

export function useRuns(id: string): UseInfiniteQueryResult<TriggerRun[]> {
  return usePages({
    queryKey: ["triggers", id, "runs"],
    fetchPage: (cursor) => unwrap(api.triggers[":id"].runs.$get({ param: { id }, query: { cursor } })),
    refetchInterval: watched.refetchInterval,
  });
}

export function useNextRuns(cron: string, timeZone: string): UseQueryResult<{ nextRuns: string[] }> {
  return useQuery({
    queryKey: ["schedule", cron, timeZone],
    queryFn: () => unwrap(api.schedule.$get({ query: { cron, timeZone } })),
    enabled: cron.trim() !== "",
    staleTime: 0,
  });
}

export function useCurator(id: string): UseQueryResult<Curator> {
  const queryFn = (): Promise<Curator> => unwrap(api.projects[":id"].curator.$get({ param: { id } }));
  return useQuery({ queryKey: ["curator", id], queryFn, ...watched });
}

export function useChannels(): UseQueryResult<Channel[]> {
  const queryFn = (): Promise<Channel[]> => allPages((query) => unwrap(api.channels.$get({ query })));
  return useQuery({ queryKey: ["channels"], queryFn, ...watched });
}
