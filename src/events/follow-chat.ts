import { setTimeout as delay } from "node:timers/promises";
import { Notifier } from "../base/notifier.ts";
import type { ChatEvent, LiveEvent } from "../chat/event.ts";
import { noBackground } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import type { Coordinator } from "../cluster/coordinator.ts";
import { readChatRow } from "../store/chats.ts";
import { readEvents } from "../store/events.ts";
import type { SavedWork } from "../store/leases.ts";
import type { Store } from "../store/store.ts";
import { isTransient } from "../store/trouble.ts";

interface FollowDeps {
  store: Store;
  coordinator: Coordinator;
  workers: {
    readonly isClosed: boolean;
    holdsLease(chatId: string): boolean;
    /** Gives what is streaming or running in the background on this server now. */
    liveEvents(chatId: string): LiveEvent[];
  };
}

/**
 * Yields a chat's stored events after `after`, then what is streaming now, then everything as it happens. A reader that falls
 * behind goes back to the store, so it misses no stored event and costs bounded memory.
 */
export async function* followChat(
  deps: FollowDeps,
  chatId: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<ChatEvent> {
  const { store, workers, coordinator } = deps;
  const shown = new Shown();
  const notifier = new Notifier();
  signal.addEventListener("abort", notifier.notify);
  let backlog: ChatEvent[] = [];
  let isBehind = true;
  let last = after;
  const unsubscribe = store.subscribe(chatId, (event) => {
    const isFar = "id" in event && event.id - last > limits.storedEventBacklog;
    if (backlog.push(event) > limits.eventBacklog || isFar) [backlog, isBehind] = [[], true];
    // Text goes out at once. The rest can wait until a warm agent has its prompt.
    if ("id" in event) setImmediate(notifier.notify);
    else notifier.notify();
  });
  let isStale = false;
  const unwatch = coordinator.watch(chatId, () => {
    isStale = true;
    notifier.notify();
  });
  const waitOutOutage = (error: unknown): Promise<Missed> => {
    if (!isTransient(error) && !workers.isClosed) throw error;
    return delay(workers.isClosed ? 0 : limits.storeRetryMs, { stored: [] });
  };
  try {
    // A client may be ahead, as after a restore from a backup, and must not then miss what comes next.
    last = Math.min(after, (await readChatRow(store.db, chatId)).lastEventId);
    while (!signal.aborted) {
      if (isBehind || isStale) {
        isStale = false;
        const { stored, live } = await readMissed(deps, chatId, last, shown).catch(waitOutOutage);
        if (!live && stored.length === 0 && workers.isClosed) return;
        isBehind = !live;
        if (live) backlog = [...backlog.filter((event) => "id" in event), ...live()];
        yield* stored;
        last += stored.length;
        continue;
      }
      const event = backlog.shift();
      if (!event) await notifier.wait();
      else if (!("id" in event)) {
        const news = shown.newsIn(event);
        if (news) yield news;
      } else if (event.id > last + 1) isBehind = true;
      else if (event.id > last) {
        last = event.id;
        yield event;
      }
    }
  } finally {
    signal.removeEventListener("abort", notifier.notify);
    unsubscribe();
    unwatch();
  }
}

/** Holds the next stored events. Once there are none, `live` gives what is streaming at the moment of its call. */
type Missed = { stored: ChatEvent[]; live?(): LiveEvent[] };

async function readMissed(
  { store, workers, coordinator }: FollowDeps,
  chatId: string,
  last: number,
  shown: Shown,
): Promise<Missed> {
  const stored = await readEvents(store.db, chatId, last, limits.defaultPageItems);
  if (stored.length > 0) return { stored };
  const isHere = (): boolean => workers.holdsLease(chatId);
  const saved = isHere() ? null : await coordinator.readSavedWork(chatId, shown.lengths);
  if (saved && saved.lastEventId > last) return { stored };
  return {
    stored,
    live: () => (saved === null || isHere() ? workers.liveEvents(chatId) : liveEventsOf(saved)),
  };
}

// A client whose chat runs on another server is shown what that server has saved.

function liveEventsOf(saved: SavedWork | undefined): LiveEvent[] {
  if (!saved) return [{ type: "erased" }];
  const { drafts, background } = saved;
  const turnId = saved.turnId ?? "";
  const deltas = drafts.map(({ id, ...draft }): LiveEvent => ({ type: "delta", turnId, draftId: id, ...draft }));
  return [...deltas, background ?? noBackground];
}

/** What one client has been shown, so that it is sent only the rest. */
class Shown {
  private turnId = "";
  readonly lengths = new Map<string, number>();
  private state = JSON.stringify(noBackground);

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
