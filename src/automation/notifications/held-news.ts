import type { ChatNews } from "./news.ts";
import type { Viewers } from "./presence.ts";

/**
 * Holds a chat's notices back while someone is looking at it. Once the last viewer has left, it sends what that viewer
 * may have missed, and the requests that are still unanswered. Memory is enough, since a request ends with its server.
 */
export class HeldNews {
  private readonly held = new Map<string, ChatNews[]>();

  constructor(
    private readonly viewers: Viewers,
    /** Gives false if the notice is out of date. */
    private readonly send: (news: ChatNews) => Promise<boolean>,
    private readonly inBackground: (work: () => Promise<unknown>) => void,
  ) {
    viewers.listener = {
      onSeen: (chatId) => this.keep(chatId, ({ approvalId }) => approvalId !== undefined),
      onLeft: (chatId) => inBackground(() => this.release(chatId)),
    };
  }

  tell(news: ChatNews): void {
    const { chatId } = news;
    if (this.viewers.areLookingAt(chatId)) this.held.set(chatId, [...(this.held.get(chatId) ?? []), news]);
    else this.inBackground(() => this.send(news));
  }

  forgetApproval(chatId: string, id: string): void {
    this.keep(chatId, ({ approvalId }) => approvalId !== id);
  }

  private keep(chatId: string, isKept: (news: ChatNews) => boolean): void {
    const kept = this.held.get(chatId)?.filter(isKept) ?? [];
    if (kept.length > 0) this.held.set(chatId, kept);
    else this.held.delete(chatId);
  }

  /** Sends only the newest of each kind, since all of them link to the same chat. */
  private async release(chatId: string): Promise<void> {
    const held = this.held.get(chatId) ?? [];
    this.held.delete(chatId);
    const sent = new Set<ChatNews["kind"]>();
    for (const news of held.reverse()) if (!sent.has(news.kind) && (await this.send(news))) sent.add(news.kind);
  }
}
