import { useChats } from "../api/queries.ts";

/** With `chatId`, the place is that chat's folder, which may be a worktree. */
export interface Place {
  projectId: string;
  chatId?: string;
}

/** The value changes whenever a turn starts or ends, so a query with it in its key stays current. */
export function useActivity({ projectId }: Place): string {
  const chats = useChats().data?.filter((chat) => chat.projectId === projectId) ?? [];
  return `${chats[0]?.updatedAt} ${chats.filter(({ status }) => status === "running").length}`;
}

/** Files change without an event, so their queries are never cached. */
export const fromDisk = { staleTime: 0, gcTime: 0 } as const;
