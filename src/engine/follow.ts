import { deferred } from "../chat/deferred.ts";
import { type ChatEvent, isShownInLists, type ListEvent } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import { nullIfNotFound } from "../chat/problem.ts";
import { readChat, readChatRow } from "../store/chats.ts";
import { readEvents } from "../store/events.ts";
import { readSavedWork } from "../store/leases.ts";
import { readProject } from "../store/projects.ts";
import type { Core } from "./core.ts";
import { liveEventsOf, Shown } from "./saved-work.ts";

/** Wakes a reader when there is news, or when its signal aborts. */
class Bell {
  private ringing = deferred();
  readonly ring = (): void => this.ringing.resolve();

  async wait(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", this.ring);
    if (!signal.aborted) await this.ringing.promise;
    signal.removeEventListener("abort", this.ring);
    this.ringing = deferred();
  }
}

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
  const bell = new Bell();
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
  try {
    // A client may be ahead, as after a restore from a backup, and must not then miss what comes next.
    last = Math.min(after, (await readChatRow(store.db, chatId)).lastEventId);
    while (!signal.aborted) {
      if (isBehind || isStale) {
        isStale = false;
        const stored = await readEvents(store.db, chatId, last, limits.defaultPageItems);
        const isElsewhere = cluster && stored.length === 0 && !workers.find(chatId)?.holdsLease;
        const saved = isElsewhere ? await readSavedWork(store.db, chatId) : null;
        isBehind = stored.length > 0 || (saved?.lastEventId ?? 0) > last;
        const worker = workers.find(chatId);
        const live = saved === null || worker?.holdsLease ? (worker?.liveEvents() ?? []) : liveEventsOf(saved);
        if (!isBehind) backlog = [...backlog.filter((event) => "id" in event), ...live];
        yield* stored;
        last += stored.length;
        continue;
      }
      const event = backlog.shift();
      if (!event) await bell.wait(signal);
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
    unsubscribe();
    unwatch?.();
  }
}

/**
 * Each chat and project as it changes. For a slow reader, several changes to one of them become one event. It ends
 * when a change on another server may have been missed, so that the reader fetches its lists again.
 */
export async function* followLists({ store, cluster }: Core, signal: AbortSignal): AsyncGenerator<ListEvent> {
  const bell = new Bell();
  const changed = new Map<string, () => Promise<ListEvent>>();
  let hasGap = false;
  const note = (id: string, read: () => Promise<ListEvent>): void => {
    changed.set(id, read);
    bell.ring();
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
    cluster?.listen(["list"], noteChat),
    cluster?.listen(["project"], noteProject),
    cluster?.listen(["gap"], () => {
      hasGap = true;
      bell.ring();
    }),
  ];
  try {
    while (!signal.aborted && !hasGap) {
      for (const [id, read] of changed) {
        changed.delete(id);
        yield await read();
      }
      await bell.wait(signal);
    }
  } finally {
    for (const stop of stops) stop?.();
  }
}
