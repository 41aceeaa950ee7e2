import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Family } from "../../src/chat/self-driving.ts";
import { api, unwrap } from "../api/client.ts";
import { useChats } from "../api/queries.ts";

/** The result is null without relatives or wake-ups. It is refetched after a chat in the project changes. */
export function useFamily({ id, projectId }: Chat): Family | null {
  const { data, refetch } = useQuery({
    queryKey: ["family", id],
    queryFn: () => unwrap(api.chats[":id"].family.$get({ param: { id } })),
    gcTime: 0,
  });
  const ofProject = useChats().data?.filter((chat) => chat.projectId === projectId);
  const events = ofProject?.reduce((sum, { lastEventId }) => sum + lastEventId, 0);
  const hasFamily = data !== undefined && (data.chats.length > 1 || data.wakeUps.length > 0);
  useEffect(() => {
    if (events === undefined) return;
    const timer = setTimeout(() => refetch(), hasFamily ? 0 : limits.familyPauseMs);
    return () => clearTimeout(timer);
  }, [events, hasFamily, refetch]);
  return hasFamily ? data : null;
}
