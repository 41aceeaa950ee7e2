import type { AccountState } from "../../chat/account.ts";
import type { Approval, ApprovalAnswer } from "../../chat/approval.ts";
import type { Branch, BranchPoint, Chat, ChatChanges, NewChat } from "../../chat/chat.ts";
import type { Command } from "../../chat/command.ts";
import type { ChatEvent, ListEvent } from "../../chat/event.ts";
import type { FileBlock } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import type { TurnTerms } from "../../chat/starter.ts";
import type { Stats } from "../../chat/stats.ts";
import type { Continuation, NewTurn, PromptEdit, Resend, Turn } from "../../chat/turn.ts";
import { followChat } from "../../events/follow-chat.ts";
import { followLists } from "../../events/follow-lists.ts";
import { waitForTurn } from "../../events/wait-for-turn.ts";
import { listCommands, listCommandsOfNew } from "../../prompts/check.ts";
import { readPendingApprovals } from "../../store/approvals.ts";
import type { ChatFilter } from "../../store/chats.ts";
import { listChats, readChat, readLivingChat } from "../../store/chats.ts";
import { readFile } from "../../store/files.ts";
import type { Page, PageRequest } from "../../store/page.ts";
import { readProject } from "../../store/projects.ts";
import type { StatsFilter } from "../../store/stats.ts";
import { readStats } from "../../store/stats.ts";
import { listTurns } from "../../store/turns.ts";
import { mediaTypeOf, storeAttachment } from "../../workspace/attachments.ts";
import { forkChat, listBranches, resendTurn, rewindChat } from "./branches.ts";
import type { MessagePage } from "./chats.ts";
import { changeChat, createChat, listMessages, restoreChat } from "./chats.ts";
import { continueTurn } from "./continue.ts";
import type { ApiDeps } from "./deps.ts";
import { send } from "./send.ts";
import {
  abandonEdit,
  beginEdit,
  editQueuedTurn,
  holdChat,
  releaseTurn,
  restoreCancelledTurn,
  stopChat,
  stopTurn,
  trashChat,
} from "./turns.ts";

/** All that can be done with chats. A call that is refused rejects with a `Problem`. */
export interface Engine {
  /** Stores a prompt and gives its turn at once. A second send with the same key gives the same turn. */
  send(chatId: string, turn: NewTurn, idempotencyKey?: string, terms?: TurnTerms): Promise<Turn>;
  chats: {
    create(projectId: string, settings?: Omit<NewChat, "worktree">): Promise<Chat>;
    get(id: string): Promise<Chat>;
    list(filter: ChatFilter): Promise<Page<Chat>>;
    change(id: string, changes: ChatChanges): Promise<Chat>;
    trash(id: string): Promise<void>;
    restore(id: string): Promise<Chat>;
    messages(id: string, page: PageRequest): Promise<MessagePage>;
    commands(id: string): Promise<Command[]>;
    /** Lists the commands that a new chat in a project would have. */
    commandsOfNew(projectId: string, model?: string): Promise<Command[]>;
    /** Says that a prompt is coming, so that its agent starts now. It calls no model and changes nothing in the chat. */
    prepare(id: string, coming?: { model?: string; tentative?: boolean }): Promise<void>;
    stop(id: string): Promise<Turn | null>;
    /** Stops the chat, and holds its queued turns and the steering prompts that it has not taken in. */
    hold(id: string): Promise<Turn | null>;
    fork(id: string, point: BranchPoint): Promise<Chat>;
    rewind(id: string, point: BranchPoint): Promise<Chat>;
    retry(id: string, resend: Resend, idempotencyKey?: string, terms?: TurnTerms): Promise<Turn>;
    /** Goes on from where a limit ended a turn, in a new turn that repeats none of its tools. */
    continue(id: string, how: Continuation, terms?: TurnTerms): Promise<Turn>;
    branches(id: string): Promise<Branch[]>;
    follow(id: string, afterEventId: number, signal: AbortSignal): AsyncGenerator<ChatEvent>;
  };
  turns: {
    /** Waits up to `waitSeconds` for the turn to end. */
    get(id: string, waitSeconds?: number, signal?: AbortSignal): Promise<Turn>;
    list(chatId: string, filter: PageRequest & { open?: boolean }): Promise<Page<Turn>>;
    edit(id: string, edit: PromptEdit): Promise<Turn>;
    /** Holds a queued turn until `edit` or `abandonEdit`. */
    beginEdit(id: string): Promise<Turn>;
    abandonEdit(id: string): Promise<Turn>;
    /** Lets a held turn start. */
    release(id: string): Promise<Turn>;
    /** Puts a cancelled message back in its place in the queue, as a new turn. */
    restore(id: string): Promise<Turn>;
    stop(id: string): Promise<Turn>;
  };
  approvals: {
    pending(chatId?: string): Promise<Approval[]>;
    answer(id: string, answer: ApprovalAnswer): Promise<Approval>;
  };
  files: {
    add(content: Uint8Array, name?: string): Promise<FileBlock>;
    get(hash: string): Promise<{ content: Uint8Array; mediaType: string | null }>;
  };
  accounts: { list(): Promise<AccountState[]>; unblock(name: string): Promise<void> };
  /** With an id, it gives only that model, under any name that its provider is known to take. */
  models(id?: string): Model[];
  stats(filter?: StatsFilter): Promise<Stats>;
  followLists(signal: AbortSignal): AsyncGenerator<ListEvent>;
  /** Runs the turns that were left queued. */
  resumeQueues(): Promise<void>;
}

export function createEngine(deps: ApiDeps): Engine {
  const { store, catalog, workers } = deps;
  const { db } = store;
  return {
    send: (chatId, turn, key, terms) => send(deps, chatId, turn, key, terms),
    chats: {
      create: async (projectId, settings) => createChat(deps, projectId, settings),
      get: (id) => readChat(db, id),
      async list(filter) {
        if (filter.projectId !== undefined) await readProject(db, filter.projectId);
        return listChats(db, filter);
      },
      change: (id, changes) => changeChat(deps, id, changes),
      trash: (id) => trashChat(deps, id),
      restore: (id) => restoreChat(deps, id),
      messages: (id, page) => listMessages(deps, id, page),
      commands: (id) => listCommands(deps, id),
      commandsOfNew: (projectId, model) => listCommandsOfNew(deps, projectId, model),
      prepare: (id, { model, tentative } = {}) =>
        readLivingChat(db, id).then(() => workers.prewarm(id, { model, tentative })),
      stop: (id) => stopChat(deps, id),
      hold: (id) => holdChat(deps, id),
      fork: async (id, point) => forkChat(deps, id, point),
      rewind: async (id, point) => rewindChat(deps, id, point),
      retry: (id, resend, key, terms) => resendTurn(deps, id, resend, key, terms),
      continue: (id, how, terms) => continueTurn(deps, id, how, terms),
      branches: (id) => listBranches(deps, id),
      follow: (id, after, signal) => followChat(deps, id, after, signal),
    },
    turns: {
      get: (id, seconds = 0, signal) => waitForTurn(deps, id, seconds, signal),
      list: (chatId, filter) => readChat(db, chatId).then(() => listTurns(db, chatId, filter)),
      edit: async (id, edit) => editQueuedTurn(deps, id, edit),
      beginEdit: (id) => beginEdit(deps, id),
      abandonEdit: (id) => abandonEdit(deps, id),
      release: (id) => releaseTurn(deps, id),
      restore: (id) => restoreCancelledTurn(deps, id),
      stop: (id) => stopTurn(deps, id),
    },
    approvals: {
      pending: (chatId) => readPendingApprovals(db, chatId),
      answer: (id, answer) => deps.approvals.answer(id, answer),
    },
    files: {
      add: (content, name) => storeAttachment(store, content, name),
      get: (hash) => readFile(db, hash).then((content) => ({ content, mediaType: mediaTypeOf(content) })),
    },
    accounts: {
      list: () => deps.accounts.list(),
      unblock: (name) => deps.accounts.unblock(name).then(() => deps.coordinator.signal("unblocked")),
    },
    models: (id) => (id === undefined ? catalog.usableModels() : catalog.ifKnown(id) ? [catalog.describe(id)] : []),
    stats: (filter = {}) => readStats(db, filter),
    followLists: (signal) => followLists(store, deps.coordinator, signal),
    resumeQueues: () => deps.coordinator.resumeQueues(),
  };
}
