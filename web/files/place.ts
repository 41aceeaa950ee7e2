import { useChats } from "../api/queries.ts";

/** A project's folder or, with `chatId`, that chat's, which may be a worktree. */
export interface Place {
  projectId: string;
  chatId?: string;
}

/** Changes whenever a turn starts or ends in the project. As part of a query's key, it keeps what is shown current. */
export function useActivity({ projectId }: Place): string {
  const chats = useChats().data?.filter((chat) => chat.projectId === projectId) ?? [];
  return `${chats[0]?.updatedAt} ${chats.filter(({ status }) => status === "running").length}`;
}

/** For what changes on the disk with no event to tell of it. */
export const fromDisk = { staleTime: 0, gcTime: 0 } as const;
