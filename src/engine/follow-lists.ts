import { isShownInLists, type ListEvent } from "../chat/event.ts";
import { nullIfNotFound } from "../chat/problem.ts";
import { readChat } from "../store/chats.ts";
import { readProject } from "../store/projects.ts";
import { Bell } from "./bell.ts";
import type { Core } from "./core.ts";

/**
 * Each chat and project as it changes. For a slow reader, several changes to one of them become one event. It ends
 * when a change on another server may have been missed, so that the reader fetches its lists again.
 */
export async function* followLists({ store, cluster }: Core, signal: AbortSignal): AsyncGenerator<ListEvent> {
  const bell = new Bell(signal);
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
      await bell.wait();
    }
  } finally {
    bell.close();
    for (const stop of stops) stop?.();
  }
}
