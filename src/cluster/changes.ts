import { isShownInLists } from "../chat/event.ts";
import { readLastEventIds } from "../store/events.ts";
import { saveBackground } from "../store/leases.ts";
import type { Store } from "../store/store.ts";
import type { Coordinator } from "./coordinator.ts";
import type { Membership } from "./membership.ts";
import type { Signals } from "./signals.ts";

/** Signals the other servers what this one has stored, and gives the function that watches for what they store. */
export function exchangeChanges(store: Store, membership: Membership, signals: Signals): Coordinator["watch"] {
  store.subscribe(null, (event, chatId) => {
    // Text is signalled once it is saved.
    if (event.type === "delta") return;
    if (isShownInLists(event)) signals.send("list", chatId);
    if (event.type !== "background") return signals.send("chat", chatId);
    const { id } = membership;
    signals.unawaited(async () => {
      await store.write(({ db }) => saveBackground(db, chatId, id, event), { chatId, retryTransient: true });
      signals.send("chat", chatId);
    });
  });
  store.subscribeToProjects((id) => signals.send("project", id));

  const watched = new Map<string, { listeners: Set<() => unknown>; lastEventId?: number }>();
  const notifyWatchers = (chatId: string): void => {
    const watch = watched.get(chatId);
    if (!watch) return;
    const retryNextRound = (): void => {
      watch.lastEventId = undefined;
    };
    for (const listener of watch.listeners) Promise.resolve(listener()).catch(retryNextRound);
  };
  // One query a round for all watched chats makes up for any signal that was lost.
  const compare = signals.coalesce(async () => {
    if (watched.size === 0) return;
    const before = [...watched];
    const stored = await readLastEventIds(store.db, [...watched.keys()]);
    for (const [chatId, watch] of before) {
      const lastEventId = stored.get(chatId) ?? -1;
      if (lastEventId !== watch.lastEventId) notifyWatchers(chatId);
      watch.lastEventId = lastEventId;
    }
  });
  signals.listen(["chat"], notifyWatchers);
  signals.listen(["round"], compare);
  signals.listen(["gap"], () => [...watched.keys()].map(notifyWatchers));

  return (chatId, listener) => {
    const watch = watched.get(chatId) ?? { listeners: new Set() };
    watched.set(chatId, watch);
    watch.listeners.add(listener);
    return () => {
      if (watch.listeners.delete(listener) && watch.listeners.size === 0) watched.delete(chatId);
    };
  };
}
