import type { LiveEvent } from "../chat/event.ts";
import type { SavedWork } from "../store/leases.ts";

// A client whose chat runs on another server is shown what that server has saved, each time whole.

const idle: LiveEvent = { type: "background", tasks: [], busy: false };

export function liveEventsOf(saved: SavedWork | undefined): LiveEvent[] {
  if (!saved) return [{ type: "erased" }];
  const { drafts, background } = saved;
  const turnId = saved.turnId ?? "";
  const deltas = drafts.map(
    ({ id, ...draft }): LiveEvent => ({ type: "delta", turnId, draftId: id, offset: 0, ...draft }),
  );
  return [...deltas, background ?? idle];
}

/** What one client has been shown, so that it is sent only the rest. */
export class Shown {
  private turnId = "";
  private readonly lengths = new Map<string, number>();
  private state = JSON.stringify(idle);

  newsIn(event: LiveEvent): LiveEvent | null {
    if (event.type !== "delta") {
      const before = this.state;
      this.state = JSON.stringify(event);
      return this.state === before ? null : event;
    }
    const { turnId, draftId, offset, text } = event;
    if (turnId !== this.turnId) this.lengths.clear();
    this.turnId = turnId;
    const length = this.lengths.get(draftId) ?? 0;
    if (offset > length || offset + text.length <= length) return null;
    this.lengths.set(draftId, offset + text.length);
    return { ...event, offset: length, text: text.slice(length - offset) };
  }
}
