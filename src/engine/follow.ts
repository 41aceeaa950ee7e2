import { deferred } from "../chat/deferred.ts";
import type { ChatEvent, ListEvent } from "../chat/event.ts";
import { limits } from "../chat/limits.ts";
import { readChat, readChatRow } from "../store/chats.ts";
import { readEvents } from "../store/events.ts";
import type { Core } from "./core.ts";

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
  const { store, workers } = core;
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
  try {
    // A client may be ahead, as after a restore from a backup, and must not then miss what comes next.
    last = Math.min(after, (await readChatRow(store.db, chatId)).lastEventId);
    while (!signal.aborted) {
      if (isBehind) {
        const stored = await readEvents(store.db, chatId, last, limits.defaultPageItems);
        isBehind = stored.length > 0;
        if (!isBehind)
          backlog = [...backlog.filter((event) => "id" in event), ...(workers.find(chatId)?.liveEvents() ?? [])];
        yield* stored;
        last += stored.length;
        continue;
      }
      const event = backlog.shift();
      if (!event) await bell.wait(signal);
      else if (!("id" in event)) yield event;
      else if (event.id > last + 1) isBehind = true;
      else if (event.id > last) {
        last = event.id;
        yield event;
      }
    }
  } finally {
    unsubscribe();
  }
}

/** Each chat and project as it changes. For a slow reader, several changes to one of them become one event. */
export async function* followLists({ store }: Core, signal: AbortSignal): AsyncGenerator<ListEvent> {
  const bell = new Bell();
  const changed = new Map<string, () => Promise<ListEvent>>();
  const note = (id: string, read: () => Promise<ListEvent>): void => {
    changed.set(id, read);
    bell.ring();
  };
  const stops = [
    store.subscribe(null, ({ type }, id) => {
      if (type === "erased") note(id, async () => ({ type, chatId: id }));
      if (type !== "chat" && type !== "turn" && type !== "approval") return;
      note(id, async () => ({ type: "chat", chat: await readChat(store.db, id) }));
    }),
    store.subscribeToProjects((projectId, project) =>
      note(projectId, async () => (project ? { type: "project", project } : { type: "projectErased", projectId })),
    ),
  ];
  try {
    while (!signal.aborted) {
      for (const [id, read] of changed) {
        changed.delete(id);
        yield await read();
      }
      await bell.wait(signal);
    }
  } finally {
    for (const stop of stops) stop();
  }
}
