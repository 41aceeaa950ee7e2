import { Problem } from "../../chat/problem.ts";
import type { Project } from "../../chat/project.ts";
import { readChatRow } from "../../store/chats.ts";
import {
  type ConversationRow,
  findConversation,
  readHostMessages,
  saveConversation,
  saveHostMessages,
} from "../../store/conversations.ts";
import type { LibraryDeps } from "../deps.ts";
import type { Call } from "./call.ts";

export type Conversation = ConversationRow & { chatId: string };

/** Makes the conversation's chat on its first call. A fork's starts empty, but knows where its parent's messages are. */
export async function openConversation(
  deps: LibraryDeps,
  { key, projectId, model }: Call,
  scratchProject: () => Promise<Project>,
): Promise<Conversation> {
  const { store } = deps;
  const known = await findConversation(store.db, key);
  if (known?.chatId) return { ...known, chatId: known.chatId };

  if (model !== undefined) requireEmbedding(deps, model);
  const parentId = known?.forkOf && (await findConversation(store.db, known.forkOf))?.chatId;
  const canFork = parentId && !(await readChatRow(store.db, parentId)).trashedAt;
  const { id: chatId } = canFork
    ? await deps.engine.chats.fork(parentId, { afterEntry: null })
    : await deps.engine.chats.create(projectId ?? (await scratchProject()).id, { model });
  return store.write(
    async ({ db }) => {
      if (canFork) await saveHostMessages(db, chatId, [...(await readHostMessages(db, parentId)).values()]);
      return { ...(await saveConversation(db, key, { chatId, forkOf: null })), chatId };
    },
    { chatId },
  );
}

/** Refuses a model that cannot answer a host now. */
export function requireEmbedding({ catalog }: LibraryDeps, model: string): void {
  const { runtime, problem } = catalog.find(model);
  if (!runtime.capabilities.embedding) {
    const detail = `The agent of ${model} cannot work with a host's tools and system prompt.`;
    throw new Problem("invalid", detail, "Choose a model of another provider.");
  }
  if (problem) throw problem;
}
