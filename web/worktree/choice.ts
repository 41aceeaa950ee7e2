import { create } from "zustand";
import type { Chat } from "../../src/chat/chat.ts";
import { useProject } from "../api/queries.ts";
import { load, save } from "../app/storage.ts";
import { useFeedState } from "../feed/context.tsx";

/** Where a new chat is to start. Its worktree is made with its first send, so that a change of mind leaves nothing behind. */
export interface WorktreeChoice {
  isOn: boolean;
  base?: string;
}

const PREFIX = "worktree-choice:";
const useRevision = create(() => 0);

/** The result is undefined once the chat has begun or has a worktree. */
export function useWorktreeChoice(chat: Chat | undefined): WorktreeChoice | undefined {
  useRevision();
  const project = useProject(chat?.projectId);
  // A chat with no title is known to be new before its messages have loaded.
  const isNew = useFeedState(
    ({ messages, turns, lastEventId }) =>
      messages.length + Object.keys(turns).length === 0 && (lastEventId > 0 || chat?.title === null),
  );
  if (!chat || chat.worktree || !isNew) return undefined;
  return load<WorktreeChoice>(PREFIX + chat.id, sessionStorage) ?? { isOn: project?.startInWorktree ?? false };
}

export function chooseWorktree(chatId: string, choice: WorktreeChoice): void {
  save(PREFIX + chatId, choice, sessionStorage);
  useRevision.setState((revision) => revision + 1);
}
