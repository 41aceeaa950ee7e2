import { limits } from "../../chat/limits.ts";
import type { Presence } from "../../chat/notification.ts";
import type { Cluster } from "../../engine/cluster.ts";

/** Who is looking at which chat. A viewer says so again and again, because a phone that is put away says nothing. */
export class Viewers {
  /** The one heard longest ago comes first. */
  private readonly heard = new Map<string, { chatId: string; until: number }>();

  constructor(private readonly cluster?: Cluster) {
    cluster?.listen(["presence"], (json) => this.hear(JSON.parse(json)));
  }

  note(chatId: string, presence: Presence): void {
    this.hear({ chatId, ...presence });
    this.cluster?.signal("presence", JSON.stringify({ chatId, ...presence }));
  }

  private hear({ chatId, viewer, looking }: Presence & { chatId: string }): void {
    const key = `${chatId} ${viewer}`;
    this.heard.delete(key);
    if (looking) this.heard.set(key, { chatId, until: Date.now() + limits.presenceLifeMs });
    this.forgetSilent();
  }

  areLookingAt(id: string): boolean {
    this.forgetSilent();
    return [...this.heard.values()].some(({ chatId }) => chatId === id);
  }

  private forgetSilent(): void {
    for (const [key, { until }] of this.heard) {
      if (until > Date.now()) return;
      this.heard.delete(key);
    }
  }
}
