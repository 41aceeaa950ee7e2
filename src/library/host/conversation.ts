import { Problem } from "../../chat/problem.ts";
import { recordBranchCause } from "../../store/bindings.ts";
import { moveHead } from "../../store/branches.ts";
import { announceChat, type ChatRow, readChatRow, updateChat } from "../../store/chats.ts";
import {
  type ConversationRow,
  findChatOfPiSession,
  findConversation,
  isHostedChat,
  linkPiSession,
  readHostMessages,
  saveConversation,
  saveHostMessages,
} from "../../store/conversations.ts";
import { inheritBindings } from "../../store/forks.ts";
import { type Database, now } from "../../store/schema/tables.ts";
import type { Transaction } from "../../store/transaction.ts";
import type { LibraryDeps } from "../deps.ts";
import type { Call } from "./call.ts";

export type Conversation = ConversationRow & { chatId: string };

/** Says where the chats of whoever calls may be. */
export interface Placement {
  sees(projectId: string): boolean;
  defaultProjectId(): Promise<string>;
}

/** Makes the conversation's chat on its first call. A fork's starts empty, but knows where its parent's messages are. */
export async function openConversation(deps: LibraryDeps, call: Call, placement: Placement): Promise<Conversation> {
  const { store } = deps;
  const { key, projectId, model, piSessionId } = call;
  const known = await findConversation(store.db, key);
  if (known?.chatId) return { ...known, chatId: known.chatId };

  if (model !== undefined) requireEmbedding(deps, model);
  const ifUsable = async (id: string | null | undefined): Promise<ChatRow | undefined> => {
    const chat = id ? await readChatRow(store.db, id) : undefined;
    return chat && !chat.trashedAt && placement.sees(chat.projectId) ? chat : undefined;
  };
  const parent = await ifUsable(known?.forkOf && (await findConversation(store.db, known.forkOf))?.chatId);
  const linkedId = piSessionId && (await findChatOfPiSession(store.db, piSessionId));
  // Taking the session from a chat that the caller does not see would end the following of its file there.
  const isOutOfReach = linkedId && !placement.sees((await readChatRow(store.db, linkedId)).projectId);
  const linked = await ifUsable(linkedId);
  if (linked && !(await isHostedChat(store.db, linked.id))) return takeOver(deps, key, linked, parent);

  const { id: chatId } = parent
    ? await deps.engine.chats.fork(parent.id, { afterEntry: null })
    : await deps.engine.chats.create(projectId ?? (await placement.defaultProjectId()), { model });
  const conversation = await store.write(
    async (transaction) => {
      const { db } = transaction;
      if (!piSessionId || isOutOfReach || (await linkPiSession(db, piSessionId, chatId, linkedId)))
        return bind(db, key, chatId, parent);
      // The session's file was imported meanwhile, so that chat is the one to go on in.
      await updateChat(db, chatId, { trashedAt: now() });
      await announceChat(transaction, chatId);
      return null;
    },
    { chatId },
  );
  return conversation ?? openConversation(deps, call, placement);
}

/** Goes on in the chat that an import made of the host's own file. What that held stays as a branch. */
function takeOver(
  { store, control }: LibraryDeps,
  key: string,
  imported: ChatRow,
  parent?: ChatRow,
): Promise<Conversation> {
  const chatId = imported.id;
  async function write({ db, emit }: Transaction): Promise<Conversation> {
    const { headId, forkedFrom } = await readChatRow(db, chatId);
    await moveHead(db, chatId, headId, null);
    await recordBranchCause(db, chatId, "branch_diverged");
    // Only relatives keep each other's entries from being erased, and a chat has one parent.
    const sharedWith = forkedFrom === null ? parent : undefined;
    await updateChat(db, chatId, { cause: null, forkedFrom: sharedWith?.id ?? forkedFrom });
    if (sharedWith) await inheritBindings(db, sharedWith.id, chatId);
    await emit(chatId, { type: "rewound" });
    return bind(db, key, chatId, sharedWith);
  }
  return control.exclusive(chatId, "branch_diverged", (lease) => store.write(write, { lease }));
}

async function bind(db: Database, key: string, chatId: string, parent?: ChatRow): Promise<Conversation> {
  if (parent) await saveHostMessages(db, chatId, [...(await readHostMessages(db, parent.id)).values()]);
  return { ...(await saveConversation(db, key, { chatId, forkOf: null })), chatId };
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
