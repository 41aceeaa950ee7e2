import type { AccountState } from "../chat/account.ts";
import type { Approval, ApprovalAnswer } from "../chat/approval.ts";
import type { Branch, BranchPoint, Chat, ChatChanges } from "../chat/chat.ts";
import type { Command } from "../chat/command.ts";
import type { ChatEvent, ListEvent } from "../chat/event.ts";
import type { FileBlock } from "../chat/message.ts";
import type { Model } from "../chat/model.ts";
import type { Project, ProjectChanges } from "../chat/project.ts";
import type { TurnTerms } from "../chat/starter.ts";
import type { Stats } from "../chat/stats.ts";
import type { FolderSetup } from "../chat/trust.ts";
import type { NewTurn, PromptEdit, Resend, Turn } from "../chat/turn.ts";
import { readPendingApprovals } from "../store/approvals.ts";
import { type ChatFilter, listChats, readChat } from "../store/chats.ts";
import { readFile } from "../store/files.ts";
import type { Page, PageRequest } from "../store/page.ts";
import { listProjects, type ProjectFilter, readProject } from "../store/projects.ts";
import { readStats, type StatsFilter } from "../store/stats.ts";
import { listTurns, readChatsWithQueue } from "../store/turns.ts";
import { mediaTypeOf, storeAttachment } from "./attachments.ts";
import { forkChat, listBranches, resendTurn, rewindChat } from "./branching.ts";
import { changeChat, createChat, readLivingChat, restoreChat, trashChat } from "./chats.ts";
import { listCommands } from "./commands.ts";
import type { Core } from "./core.ts";
import { followChat } from "./follow.ts";
import { followLists } from "./follow-lists.ts";
import { listMessages, type MessagePage } from "./messages.ts";
import { changeProject } from "./projects.ts";
import { abandonEdit, beginEdit, editQueuedTurn, releaseTurn, restoreCancelledTurn } from "./queue.ts";
import { send } from "./send.ts";
import { readProjectSetup } from "./trust.ts";
import { holdChat, stopChat, stopTurn, waitForTurn } from "./turns.ts";

/** All that can be done with chats. A call that is refused rejects with a `Problem`. */
export interface Engine {
  /** Stores a prompt and gives its turn at once. A second send with the same key gives the same turn. */
  send(chatId: string, turn: NewTurn, idempotencyKey?: string, terms?: TurnTerms): Promise<Turn>;
  projects: {
    get(id: string): Promise<Project>;
    list(filter: ProjectFilter): Promise<Page<Project>>;
    change(id: string, changes: ProjectChanges): Promise<Project>;
    /** What its folder runs or allows once it is trusted. */
    setup(id: string): Promise<FolderSetup>;
  };
  chats: {
    create(projectId: string, settings?: ChatChanges): Promise<Chat>;
    get(id: string): Promise<Chat>;
    list(filter: ChatFilter): Promise<Page<Chat>>;
    change(id: string, changes: ChatChanges): Promise<Chat>;
    trash(id: string): Promise<void>;
    restore(id: string): Promise<Chat>;
    messages(id: string, page: PageRequest): Promise<MessagePage>;
    commands(id: string): Promise<Command[]>;
    /** Says that a prompt is coming, so that its agent starts now. It calls no model and changes nothing in the chat. */
    prepare(id: string): Promise<void>;
    stop(id: string): Promise<Turn | null>;
    /** Stops the chat, and holds its queued turns and the steering prompts that it has not taken in. */
    hold(id: string): Promise<Turn | null>;
    fork(id: string, point: BranchPoint): Promise<Chat>;
    rewind(id: string, point: BranchPoint): Promise<Chat>;
    retry(id: string, resend: Resend, idempotencyKey?: string, terms?: TurnTerms): Promise<Turn>;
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
  models(): Model[];
  stats(filter?: StatsFilter): Promise<Stats>;
  followLists(signal: AbortSignal): AsyncGenerator<ListEvent>;
  /** Runs the turns that were left queued. */
  resumeQueues(): Promise<void>;
}

export function createEngine(core: Core): Engine {
  const { store, catalog, workers } = core;
  const { db } = store;
  return {
    send: (chatId, turn, key, terms) => send(core, chatId, turn, key, terms),
    projects: {
      get: (id) => readProject(db, id),
      list: (filter) => listProjects(db, filter),
      change: (id, changes) => changeProject(core, id, changes),
      setup: (id) => readProjectSetup(core, id),
    },
    chats: {
      create: async (projectId, settings) => createChat(core, projectId, settings),
      get: (id) => readChat(db, id),
      async list(filter) {
        if (filter.projectId !== undefined) await readProject(db, filter.projectId);
        return listChats(db, filter);
      },
      change: (id, changes) => changeChat(core, id, changes),
      trash: (id) => trashChat(core, id),
      restore: (id) => restoreChat(core, id),
      messages: (id, page) => listMessages(core, id, page),
      commands: (id) => listCommands(core, id),
      prepare: (id) => readLivingChat(db, id).then(() => workers.prepare(id)),
      stop: (id) => stopChat(core, id),
      hold: (id) => holdChat(core, id),
      fork: async (id, point) => forkChat(core, id, point),
      rewind: async (id, point) => rewindChat(core, id, point),
      retry: (id, resend, key, terms) => resendTurn(core, id, resend, key, terms),
      branches: (id) => listBranches(core, id),
      follow: (id, after, signal) => followChat(core, id, after, signal),
    },
    turns: {
      get: (id, seconds = 0, signal) => waitForTurn(core, id, seconds, signal),
      list: (chatId, filter) => readChat(db, chatId).then(() => listTurns(db, chatId, filter)),
      edit: async (id, edit) => editQueuedTurn(core, id, edit),
      beginEdit: (id) => beginEdit(core, id),
      abandonEdit: (id) => abandonEdit(core, id),
      release: (id) => releaseTurn(core, id),
      restore: (id) => restoreCancelledTurn(core, id),
      stop: (id) => stopTurn(core, id),
    },
    approvals: {
      pending: (chatId) => readPendingApprovals(db, chatId),
      answer: (id, answer) => core.approvals.answer(id, answer),
    },
    files: {
      add: (content, name) => storeAttachment(core, content, name),
      get: (hash) => readFile(db, hash).then((content) => ({ content, mediaType: mediaTypeOf(content) })),
    },
    accounts: {
      list: () => core.accounts.list(),
      unblock: (name) => core.accounts.unblock(name).then(() => core.cluster?.signal("unblocked")),
    },
    models: () => catalog.usableModels(),
    stats: (filter = {}) => readStats(db, filter),
    followLists: (signal) => followLists(core, signal),
    async resumeQueues() {
      if (core.cluster) return core.cluster.serve();
      for (const chatId of await readChatsWithQueue(db)) {
        workers.wake(chatId);
        workers.wakeAfterEdit(chatId);
      }
    },
  };
}
