import { setTimeout as delay, setImmediate } from "node:timers/promises";
import type { Chat } from "../chat/chat.ts";
import { limits } from "../chat/limits.ts";
import { splitModelId } from "../chat/model.ts";
import { Problem } from "../chat/problem.ts";
import type { Permissions, Project } from "../chat/project.ts";
import type { Client } from "../server/client.ts";
import { unwrap } from "../server/client.ts";
import { serverClient } from "./connection.ts";
import type { GlobalOptions } from "./installation.ts";
import { findChat, findProject, folderOf } from "./lookup.ts";

/** The options of `send` that say which chat gets the prompt. */
export interface ChatChoice {
  chat?: string;
  project?: string;
  scratch?: boolean;
  worktree?: boolean;
  base?: string;
  model?: string;
  permissions?: Permissions;
}

/** Makes a running server start the agent while the prompt is still coming down a pipe. */
export class StartAhead {
  private readonly timer: NodeJS.Timeout;
  private made: Promise<{ api: Client; chat: Chat } | undefined> = Promise.resolve(undefined);
  private isAbandoned = false;

  constructor(
    private readonly global: GlobalOptions,
    private readonly choice: ChatChoice,
  ) {
    this.timer = setTimeout(() => {
      for (const signal of signals) process.once(signal, this.abandon);
      // The send will meet the same fault, and report it.
      this.made = this.prepare().catch(() => undefined);
    }, limits.slowPipeMs);
  }

  /** Gives the new chat, if one was made meanwhile. After an interruption it never returns. */
  async stop(): Promise<Chat | undefined> {
    clearTimeout(this.timer);
    const made = await this.made;
    // Ctrl-C also ends the program that feeds the pipe, and Node.js reports the end of the input ahead of the signal.
    if (made) await delay(limits.lateSignalMs);
    await setImmediate();
    if (this.isAbandoned) await new Promise(() => {});
    for (const signal of signals) process.off(signal, this.abandon);
    return made?.chat;
  }

  /** A failure here is not reported, since it would hide why the send has ended. */
  async discardIfUnused(): Promise<void> {
    const made = await this.made;
    if (!made) return;
    const { api, chat } = made;
    await unwrap(api.chats[":id"].turns.$get({ param: { id: chat.id }, query: {} }))
      .then(({ items }) => (items.length === 0 ? discard(api, chat.id) : undefined))
      .catch(() => {});
  }

  private readonly abandon = (signal: NodeJS.Signals): void => {
    this.isAbandoned = true;
    void this.discardIfUnused().finally(() => process.kill(process.pid, signal));
  };

  private async prepare(): Promise<Awaited<StartAhead["made"]>> {
    const { choice } = this;
    const api = (await serverClient(this.global))?.api;
    if (!api) return undefined;
    const prepare = (id: string): Promise<unknown> =>
      api.chats[":id"].prepare.$post({ param: { id }, query: { model: choice.model } }).catch(() => {});
    if (choice.chat !== undefined) return void (await prepare((await findChat(api, choice.chat)).id));
    // A project or a worktree is made only for a prompt that has come.
    const project = await projectOf(api, choice);
    if (!project || (choice.worktree ?? project.startInWorktree)) return undefined;
    const chat = await createChat(api, project, choice);
    const { permissions } = choice;
    // An agent that started under other permissions would be replaced.
    if (permissions) await api.chats[":id"].$patch({ param: { id: chat.id }, json: { permissions } }).catch(() => {});
    await prepare(chat.id);
    return { api, chat };
  }
}

const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

async function projectOf(api: Client, { project, scratch }: ChatChoice): Promise<Project | undefined> {
  if (project !== undefined) return findProject(api, project);
  if (scratch) return unwrap(api.projects.scratch.$post());
  return (await unwrap(api.projects.$get({ query: { path: folderOf(".") } }))).items[0];
}

async function discard(api: Client, id: string): Promise<void> {
  await unwrap(api.chats[":id"].$delete({ param: { id } }));
  await unwrap(api.trash[":id"].$delete({ param: { id } }));
}

/** A slow pipe leaves an empty chat in the list for long, and someone may have deleted it since. */
export async function unlessDeleted(api: Client, made: Chat | undefined): Promise<Chat | undefined> {
  const chat = made && (await unwrap(api.chats[":id"].$get({ param: { id: made.id } })).catch(() => undefined));
  return chat?.trashedAt ? undefined : chat;
}

export async function startChat(api: Client, choice: ChatChoice): Promise<Chat> {
  return createChat(api, await projectOf(api, choice), choice);
}

/** Without a project, it makes one of the working folder. */
async function createChat(api: Client, known: Project | undefined, choice: ChatChoice): Promise<Chat> {
  const { model, base } = choice;
  const worktree = base === undefined ? choice.worktree : { base };
  await requireUsable(api, model ?? known?.model);
  const { id } = known ?? (await unwrap(api.projects.$post({ json: { path: folderOf(".") } })));
  return unwrap(api.projects[":id"].chats.$post({ param: { id }, json: { model, worktree } }));
}

/** This is checked beforehand, so that a send that will be refused leaves no empty project or chat behind. */
export async function requireUsable(api: Client, chosen: string | null | undefined): Promise<void> {
  const { defaultModel, providers } = await unwrap(api.status.$get());
  const model = chosen ?? defaultModel;
  const problem = providers.find(({ name }) => name === splitModelId(model).provider)?.problem;
  if (problem) throw new Problem("conflict", problem.detail, problem.remedy);
  const { items } = await unwrap(api.models.$get({ query: { id: model } }));
  if (items.length > 0) return;
  throw new Problem("invalid", `There is no model ${JSON.stringify(model)}.`, "`throughline models` lists them.");
}
