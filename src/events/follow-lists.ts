import { Notifier } from "../base/notifier.ts";
import type { ListEvent } from "../chat/event.ts";
import { isShownInLists } from "../chat/event.ts";
import { nullIfNotFound } from "../chat/problem.ts";
import type { SignalBus } from "../cluster/coordinator.ts";
import { readChat } from "../store/chats.ts";
import { readProject } from "../store/projects.ts";
import type { Store } from "../store/store.ts";

/**
 * Yields each chat and project as it changes. For a slow reader, several changes to one of them become one event. It
 * ends when a change on another server may have been missed, so that the reader fetches its lists again.
 */
export async function* followLists(
  store: Store,
  coordinator: SignalBus,
  signal: AbortSignal,
): AsyncGenerator<ListEvent> {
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
