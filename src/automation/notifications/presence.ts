import { limits } from "../../chat/limits.ts";
import type { Presence } from "../../chat/notification.ts";
import type { SignalBus } from "../../cluster/coordinator.ts";

interface ViewerListener {
  /** A viewer is still connected, so it has been shown all that has happened so far. */
  onSeen(chatId: string): void;
  /** The last viewer has left, and none has come back. */
  onLeft(chatId: string): void;
}

/** Who is looking at which chat. A viewer says so again and again, because a phone that is put away says nothing. */
export class Viewers {
  listener: ViewerListener | undefined;
  /** Holds, for each chat, its viewers and the timers that drop them. */
  private readonly chats = new Map<string, Map<string, NodeJS.Timeout>>();

  constructor(private readonly coordinator: SignalBus) {
    coordinator.listen(["presence"], (json) => this.handle(JSON.parse(json)));
  }

  note(chatId: string, presence: Presence): void {
    this.handle({ chatId, ...presence });
    this.coordinator.signal("presence", JSON.stringify({ chatId, ...presence }));
  }

  areLookingAt(chatId: string): boolean {
    return this.chats.has(chatId);
  }

  private handle({ chatId, viewer, looking }: Presence & { chatId: string }): void {
    const timers = this.chats.get(chatId) ?? new Map<string, NodeJS.Timeout>();
    if (!looking && !timers.has(viewer)) return;
    this.listener?.onSeen(chatId);
    clearTimeout(timers.get(viewer));
    const drop = (): void => {
      timers.delete(viewer);
      if (timers.size > 0) return;
      this.chats.delete(chatId);
      // A page that is reloaded leaves and comes back.
      setTimeout(() => this.areLookingAt(chatId) || this.listener?.onLeft(chatId), limits.presenceGraceMs).unref();
    };
    if (looking) this.chats.set(chatId, timers.set(viewer, setTimeout(drop, limits.presenceLifeMs).unref()));
    else drop();
  }
}
