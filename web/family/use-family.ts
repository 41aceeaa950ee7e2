import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import type { Family } from "../../src/chat/self-driving.ts";
import { api, unwrap } from "../api/client.ts";
import { useChats } from "../api/queries.ts";

/** The result is null without relatives or wake-ups. It is refetched whenever a chat in the project changes. */
export function useFamily({ id, projectId }: Chat): Family | null {
  const { data, refetch } = useQuery({
    queryKey: ["family", id],
    queryFn: () => unwrap(api.chats[":id"].family.$get({ param: { id } })),
    gcTime: 0,
  });
  const ofProject = useChats().data?.filter((chat) => chat.projectId === projectId);
  const events = ofProject?.reduce((sum, { lastEventId }) => sum + lastEventId, 0);
  useEffect(() => {
    if (events !== undefined) void refetch();
  }, [events, refetch]);
  return data && (data.chats.length > 1 || data.wakeUps.length > 0) ? data : null;
}
