import { setTimeout as delay } from "node:timers/promises";
import { Notifier } from "../../base/notifier.ts";
import type { ChatEvent, ListEvent, LiveEvent } from "../../chat/event.ts";
import { isShownInLists } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import { nullIfNotFound } from "../../chat/problem.ts";
import { readChat, readChatRow } from "../../store/chats.ts";
import { readEvents } from "../../store/events.ts";
import type { SavedWork } from "../../store/leases.ts";
import { readProject } from "../../store/projects.ts";
import { isTransient } from "../../store/trouble.ts";
import type { Worker } from "../worker/worker.ts";
import type { ApiDeps } from "./deps.ts";

/**
 * A chat's stored events after `after`, then what is streaming now, then everything as it happens. A reader that falls
 * behind goes back to the store, so it misses no stored event and costs bounded memory.
 */
export async function* followChat(
  deps: ApiDeps,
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
  { store, workers, coordinator }: ApiDeps,
  chatId: string,
  last: number,
  shown: Shown,
): Promise<Missed> {
  const stored = await readEvents(store.db, chatId, last, limits.defaultPageItems);
  if (stored.length > 0) return { stored };
  const isHere = (): boolean => Boolean(workers.find(chatId)?.holdsLease);
  const saved = isHere() ? null : await coordinator.readSavedWork(chatId, shown.lengths);
  if (saved && saved.lastEventId > last) return { stored };
  return {
    stored,
    live: () => (saved === null || isHere() ? liveEventsIn(workers.find(chatId)) : liveEventsOf(saved)),
  };
}

/** Gives what is streaming or running in the background now, for a client that joins. */
function liveEventsIn(worker: Worker | undefined): LiveEvent[] {
  return [...(worker?.run?.progress.replay() ?? []), worker?.slot.agent?.background ?? idle];
}

/**
 * Yields each chat and project as it changes. For a slow reader, several changes to one of them become one event. It
 * ends when a change on another server may have been missed, so that the reader fetches its lists again.
 */
export async function* followLists({ store, coordinator }: ApiDeps, signal: AbortSignal): AsyncGenerator<ListEvent> {
  const notifier = new Notifier();
  signal.addEventListener("abort", notifier.notify);
  const changed = new Map<string, () => Promise<ListEvent>>();
  let hasGap = false;
  const note = (id: string, read: () => Promise<ListEvent>): void => {
    changed.set(id, read);
    notifier.notify();
  };
  const noteChat = (chatId: string): void =>
    note(chatId, async () => {
      const chat = await readChat(store.db, chatId).catch(nullIfNotFound);
      return chat ? { type: "chat", chat } : { type: "erased", chatId };
    });
  const noteProject = (projectId: string): void =>
    note(projectId, async () => {
      const project = await readProject(store.db, projectId).catch(nullIfNotFound);
      return project ? { type: "project", project } : { type: "projectErased", projectId };
    });
  const stops = [
    store.subscribe(null, (event, id) => isShownInLists(event) && noteChat(id)),
    store.subscribeToProjects(noteProject),
    coordinator.listen(["list"], noteChat),
    coordinator.listen(["project"], noteProject),
    coordinator.listen(["gap"], () => {
      hasGap = true;
      notifier.notify();
    }),
  ];
  try {
    while (!signal.aborted && !hasGap) {
      for (const [id, read] of changed) {
        changed.delete(id);
        yield await read();
      }
      await notifier.wait();
    }
  } finally {
    signal.removeEventListener("abort", notifier.notify);
    for (const stop of stops) stop();
  }
}

// A client whose chat runs on another server is shown what that server has saved.

const idle: LiveEvent = { type: "background", tasks: [], busy: false };

function liveEventsOf(saved: SavedWork | undefined): LiveEvent[] {
  if (!saved) return [{ type: "erased" }];
  const { drafts, background } = saved;
  const turnId = saved.turnId ?? "";
  const deltas = drafts.map(({ id, ...draft }): LiveEvent => ({ type: "delta", turnId, draftId: id, ...draft }));
  return [...deltas, background ?? idle];
}

/** What one client has been shown, so that it is sent only the rest. */
class Shown {
  private turnId = "";
  readonly lengths = new Map<string, number>();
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
