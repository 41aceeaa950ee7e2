import type { ChatNotice } from "./notice.ts";
import type { Viewers } from "./presence.ts";

/**
 * Holds a chat's notices back while someone is looking at it. Once the last viewer has left, it sends what that viewer
 * may have missed, and the requests that are still unanswered. Memory is enough, since a request ends with its server.
 */
export class HeldNotices {
  private readonly held = new Map<string, ChatNotice[]>();

  constructor(
    private readonly viewers: Viewers,
    /** Gives false if the notice is out of date. */
    private readonly send: (notice: ChatNotice) => Promise<boolean>,
    private readonly inBackground: (work: () => Promise<unknown>) => void,
  ) {
    viewers.listener = {
      onSeen: (chatId) => this.keep(chatId, ({ approvalId }) => approvalId !== undefined),
      onLeft: (chatId) => inBackground(() => this.release(chatId)),
    };
  }

  notify(notice: ChatNotice): void {
    const { chatId } = notice;
    if (this.viewers.areLookingAt(chatId)) this.held.set(chatId, [...(this.held.get(chatId) ?? []), notice]);
    else this.inBackground(() => this.send(notice));
  }

  forgetApproval(chatId: string, id: string): void {
    this.keep(chatId, ({ approvalId }) => approvalId !== id);
  }

  private keep(chatId: string, isKept: (notice: ChatNotice) => boolean): void {
    const kept = this.held.get(chatId)?.filter(isKept) ?? [];
    if (kept.length > 0) this.held.set(chatId, kept);
    else this.held.delete(chatId);
  }

  /** Sends only the newest of each kind, since all of them link to the same chat. */
  private async release(chatId: string): Promise<void> {
    const held = this.held.get(chatId) ?? [];
    this.held.delete(chatId);
    const sent = new Set<ChatNotice["kind"]>();
    for (const notice of held.reverse()) if (!sent.has(notice.kind) && (await this.send(notice))) sent.add(notice.kind);
  }
}
