import type { Logger } from "../../base/logger.ts";
import { limits } from "../../chat/limits.ts";
import { nullIfNotFound, Problem, shuttingDown } from "../../chat/problem.ts";
import type { Coordinator } from "../../cluster/coordinator.ts";
import { readLivingChat } from "../../store/chats.ts";
import type { Store } from "../../store/store.ts";
import { type ChatContext, readChatContext } from "../../workspace/chat-context.ts";

/** A shell or a named command that runs for a chat. */
export interface Supervised {
  readonly context: ChatContext;
  /** Settles once all its processes are gone. It never rejects. */
  readonly ended: Promise<void>;
  stop(cause: string): void;
}

/** Gives the reason why nothing that began in one context may go on in the other, or null. */
export function causeToEnd(began: ChatContext, now: ChatContext | null): string | null {
  if (!now || now.chat.trashedAt) return "The chat was deleted.";
  if (now.chat.archived) return "The chat was archived.";
  if (now.folder !== began.folder || now.project.id !== began.project.id) return "The chat has left that folder.";
  if (now.project.sandbox === began.project.sandbox) return null;
  return `The project's sandbox was switched ${now.project.sandbox ? "on" : "off"}.`;
}

/** Ends this server's shells and named commands when their chat is put away or its reach changes, on any server. */
export class Supervisor {
  private readonly running = new Set<Supervised>();
  private readonly unsubscribe: (() => void)[];
  private isClosed = false;

  constructor(private readonly deps: { store: Store; log: Logger; coordinator: Coordinator }) {
    const { store, coordinator } = deps;
    const check = (chatId?: string): void => {
      for (const each of this.running) if (!chatId || each.context.chat.id === chatId) void this.check(each);
    };
    this.unsubscribe = [
      store.subscribe(null, ({ type }, chatId) => (type === "chat" || type === "erased") && check(chatId)),
      store.subscribeToProjects(() => check()),
      coordinator.listen(["list"], check),
      coordinator.listen(["project", "erased", "round", "gap"], () => check()),
    ];
  }

  /** Reads where a chat's process would start, and refuses a chat that may have none. */
  async contextOf(chatId: string): Promise<ChatContext> {
    await readLivingChat(this.deps.store.db, chatId);
    const context = await readChatContext(this.deps.store.db, chatId);
    if (context.chat.archived) throw new Problem("conflict", "This chat is archived.", "Unarchive it first.");
    return context;
  }

  start<Process extends Supervised>(make: () => Process): Process {
    if (this.isClosed) throw shuttingDown();
    if (this.running.size >= limits.chatProcesses) {
      const detail = `${limits.chatProcesses} shells and commands are running, which is the limit.`;
      throw new Problem("too_many", detail, "End some, or archive their chats.");
    }
    const started = make();
    this.running.add(started);
    void started.ended.then(() => this.running.delete(started));
    // The chat may have changed since its context was read.
    void this.check(started);
    return started;
  }

  /** Call it before a worktree is removed, since a dev server would write its files again. */
  endIn(worktree: string): Promise<void> {
    const inside = [...this.running].filter(({ context }) => context.folder === worktree);
    return endAll(inside, "The chat has left that folder.");
  }

  close(): Promise<void> {
    this.isClosed = true;
    for (const stop of this.unsubscribe) stop();
    return endAll([...this.running], "The server stopped.");
  }

  private async check(supervised: Supervised): Promise<void> {
    const { store, log } = this.deps;
    try {
      const now = await readChatContext(store.db, supervised.context.chat.id).catch(nullIfNotFound);
      const cause = causeToEnd(supervised.context, now);
      if (cause) supervised.stop(cause);
    } catch (err) {
      if (!this.isClosed) log.error({ err }, "could not check a chat's processes");
    }
  }
}

async function endAll(all: Supervised[], cause: string): Promise<void> {
  for (const each of all) each.stop(cause);
  await Promise.all(all.map(({ ended }) => ended));
}
