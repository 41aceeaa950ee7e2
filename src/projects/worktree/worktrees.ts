import { type Chat, NewChat } from "../../chat/chat.ts";
import { parse } from "../../chat/problem.ts";
import type { BaseBranches, NewWorktree, WorktreeSetup } from "../../chat/worktree.ts";
import type { TurnHook } from "../../engine/index.ts";
import { readChat } from "../../store/chats.ts";
import { readProject } from "../../store/projects.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import type { ProjectDeps } from "../deps.ts";
import { addWorktree } from "./add.ts";
import { listBaseBranches } from "./base.ts";
import { BranchTracker } from "./branch-tracker.ts";
import { WorktreeSetups } from "./setup.ts";

/** What makes a worktree ready to work in. Each `id` is a chat's, unless it is named otherwise. */
export interface Worktrees {
  /** Lists the branches that a worktree can start from. */
  branches(projectId: string): Promise<BaseBranches>;
  /** Gives a chat that has not begun the worktree that its project wants for new chats, if it does. */
  applyDefault(id: string): Promise<Chat>;
  /** Reads the branch and the counts of the chat's worktree from git now. */
  refresh(id: string): Promise<Chat>;
  setup(id: string): Promise<WorktreeSetup>;
  /** Starts the setup again, and does not wait for its end. */
  runSetup(id: string): Promise<WorktreeSetup>;
  stopSetup(id: string): Promise<WorktreeSetup>;
}

interface OpenWorktrees {
  api: Worktrees;
  tracker: BranchTracker;
  hooks: TurnHook[];
  add(chatId: string, worktree?: NewWorktree): Promise<Chat>;
  createChat(projectId: string, chat?: NewChat): Promise<Chat>;
  close(): Promise<unknown>;
}

export function openWorktrees(deps: ProjectDeps, erase: (chatId: string) => Promise<unknown>): OpenWorktrees {
  const { store, engine, coordinator, log } = deps;
  const [setups, tracker] = [new WorktreeSetups(deps), new BranchTracker(deps)];
  // This is not awaited, since it waits for the setups that other servers are running.
  const recover = (): void => void setups.recover().catch((err) => log.error({ err }, "could not recover a setup"));
  recover();
  coordinator.listen(["gap"], recover);

  async function refresh(id: string): Promise<Chat> {
    const { worktree } = await readChat(store.db, id);
    if (worktree) await tracker.refresh(worktree);
    return readChat(store.db, id);
  }

  async function add(id: string, request?: NewWorktree): Promise<Chat> {
    const { worktree, projectId, checkout } = await addWorktree(deps, id, request);
    if (worktree && checkout?.setup) setups.start(worktree, projectId);
    return refresh(id);
  }

  async function applyDefault(id: string): Promise<Chat> {
    const { chat, project } = await readChatContext(store.db, id);
    return project.startInWorktree && !chat.worktree && chat.headId === null ? add(id) : readChat(store.db, id);
  }

  async function createChat(projectId: string, input: NewChat = {}): Promise<Chat> {
    const { worktree: asked, ...settings } = parse(NewChat, input);
    const worktree = asked ?? (!settings.beside && (await readProject(store.db, projectId)).startInWorktree);
    const chat = await engine.chats.create(projectId, settings);
    if (!worktree) return chat;
    return add(chat.id, worktree === true ? {} : worktree).catch(async (error) => {
      await engine.chats.trash(chat.id);
      await erase(chat.id);
      throw error;
    });
  }

  const api: Worktrees = {
    branches: async (projectId) => listBaseBranches(deps, await readProject(store.db, projectId)),
    applyDefault,
    refresh,
    setup: (id) => setups.read(id),
    runSetup: (id) => setups.runAgain(id),
    stopSetup: (id) => setups.stop(id),
  };
  const close = (): Promise<unknown> => Promise.all([setups.close(), tracker.close()]);
  return { api, tracker, hooks: [setups, tracker], add, createChat, close };
}
