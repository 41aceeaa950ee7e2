import { setTimeout as delay } from "node:timers/promises";
import type { ChatEvent, LiveEvent } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import { readChatRow } from "../store/chats.ts";
import { readEvents } from "../store/events.ts";
import { readSavedWork } from "../store/leases.ts";
import { isTransient } from "../store/trouble.ts";
import { Bell } from "./bell.ts";
import type { Core } from "./core.ts";
import { liveEventsOf, Shown } from "./saved-work.ts";

/**
 * A chat's stored events after `after`, then what is streaming now, then everything as it happens. A reader that falls
 * behind goes back to the store, so it misses no stored event and costs bounded memory.
 */
export async function* followChat(
  core: Core,
  chatId: string,
  after: number,
  signal: AbortSignal,
): AsyncGenerator<ChatEvent> {
  const { store, workers, cluster } = core;
  const shown = cluster && new Shown();
  const bell = new Bell(signal);
  let backlog: ChatEvent[] = [];
  let isBehind = true;
  let last = after;
  const unsubscribe = store.subscribe(chatId, (event) => {
    const isFar = "id" in event && event.id - last > limits.storedEventBacklog;
    if (backlog.push(event) > limits.eventBacklog || isFar) [backlog, isBehind] = [[], true];
    // Text goes out at once. The rest can wait until a warm agent has its prompt.
    if ("id" in event) setImmediate(bell.ring);
    else bell.ring();
  });
  let isStale = false;
  const unwatch = cluster?.watch(chatId, () => {
    isStale = true;
    bell.ring();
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
        const { stored, live } = await readMissed(core, chatId, last).catch(waitOutOutage);
        if (!live && stored.length === 0 && workers.isClosed) return;
        isBehind = !live;
        if (live) backlog = [...backlog.filter((event) => "id" in event), ...live()];
        yield* stored;
        last += stored.length;
        continue;
      }
      const event = backlog.shift();
      if (!event) await bell.wait();
      else if (!("id" in event)) {
        const news = shown ? shown.newsIn(event) : event;
        if (news) yield news;
      } else if (event.id > last + 1) isBehind = true;
      else if (event.id > last) {
        last = event.id;
        yield event;
      }
    }
  } finally {
    bell.close();
    unsubscribe();
    unwatch?.();
  }
}

/** The next stored events. Once there are none, `live` gives what is streaming at the moment of its call. */
type Missed = { stored: ChatEvent[]; live?(): LiveEvent[] };

async function readMissed({ store, workers, cluster }: Core, chatId: string, last: number): Promise<Missed> {
  const stored = await readEvents(store.db, chatId, last, limits.defaultPageItems);
  if (stored.length > 0) return { stored };
  const isHere = (): boolean => !cluster || Boolean(workers.find(chatId)?.holdsLease);
  const liveHere = (): LiveEvent[] => workers.find(chatId)?.liveEvents() ?? [];
  if (isHere()) return { stored, live: liveHere };
  const saved = await readSavedWork(store.db, chatId);
  if (saved && saved.lastEventId > last) return { stored };
  return { stored, live: () => (isHere() ? liveHere() : liveEventsOf(saved)) };
}
