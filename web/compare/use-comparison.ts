import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Comparison } from "../../src/chat/comparison.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat } from "../api/queries.ts";

/** A change to a comparison is announced as one to each of its chats. */
export function useComparison(chatId: string): UseQueryResult<Comparison> {
  const chat = useChat(chatId).data;
  return useQuery({
    queryKey: ["comparison", chatId, chat?.comparison, chat?.archived],
    queryFn: () => unwrap(api.chats[":id"].comparison.$get({ param: { id: chatId } })),
    staleTime: 0,
    gcTime: 0,
    placeholderData: keepPreviousData,
  });
}
