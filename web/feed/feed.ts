import { createStore } from "zustand";
import type { ChatEvent } from "../../src/chat/event.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Turn } from "../../src/chat/turn.ts";
import { cache } from "../api/cache.ts";
import { allPages, api, unwrap } from "../api/client.ts";
import { isPassing } from "../api/failure.ts";
import { noteChat } from "../api/live-lists.ts";
import { follow } from "../api/socket.ts";
import { applyEvent, emptyFeed, type FeedState, turnsById } from "./state.ts";

export interface FeedView extends FeedState {
  isLoaded: boolean;
  loadError: unknown;
}

/** A feed loads a chat's newest page, and then applies every later event. */
export class Feed {
  readonly view = createStore<FeedView>(() => ({ ...emptyFeed, isLoaded: false, loadError: null }));
  /** The state is at most one frame ahead of the view. */
  private state = emptyFeed;
  private opening = new AbortController();
  private frame: number | undefined;

  constructor(readonly chatId: string) {}

  /** The current content stays on screen until the server's fresh state arrives. */
  async open(): Promise<void> {
    this.close();
    this.opening = new AbortController();
    const { signal } = this.opening;
    try {
      const snapshot = await fetchSnapshot(this.chatId);
      if (signal.aborted) return;
      this.state = snapshot;
      this.view.setState({ ...snapshot, isLoaded: true, loadError: null });
      const path = (): string => `/api/chats/${this.chatId}/events?after=${this.state.lastEventId}`;
      // Tasks end with the server. Those that still run are announced again on connecting.
      const onOpen = (): void => this.show({ ...this.state, tasks: [] });
      signal.onabort = follow<ChatEvent>({ path, onOpen, onEvent: (event) => this.receive(event) });
    } catch (loadError) {
      if (signal.aborted) return;
      this.view.setState({ loadError });
      if (isPassing(loadError)) setTimeout(() => signal.aborted || this.open(), limits.longestReconnectMs);
    }
  }

  close(): void {
    this.opening.abort();
  }

  async loadOlder(count: number = limits.defaultPageItems): Promise<void> {
    const cursor = this.state.older;
    if (cursor === null) return;
    const query = { cursor, limit: String(count) };
    const page = await unwrap(api.chats[":id"].messages.$get({ param: { id: this.chatId }, query }));
    const { messages, turns, older } = this.state;
    if (older !== cursor) return;
    this.show({
      ...this.state,
      messages: [...page.items, ...messages],
      turns: { ...turnsById(page.turns), ...turns },
      older: page.next,
    });
  }

  /** The response to a send can arrive before its event, so the turn is shown at once. */
  noteAccepted(turn: Turn): void {
    this.show({ ...this.state, turns: { [turn.id]: turn, ...this.state.turns } });
  }

  private receive(event: ChatEvent): void {
    if (event.type === "chat") noteChat(event.chat);
    if (event.type === "rewound") {
      void cache.invalidateQueries({ queryKey: ["branches", this.chatId] });
      void this.open();
      return;
    }
    this.state = applyEvent(this.state, event);
    // A fast model sends several tokens in a frame, and a reconnect replays many events at once.
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      this.show(this.state);
    });
  }

  private show(state: FeedState): void {
    this.state = state;
    this.view.setState(state);
  }
}

async function fetchSnapshot(id: string): Promise<FeedState> {
  const chat = api.chats[":id"];
  const page = await unwrap(chat.messages.$get({ param: { id }, query: {} }));
  // These are fetched after the page, so that any change in between also arrives as an event.
  const [open, approvals] = await Promise.all([
    allPages((query) => unwrap(chat.turns.$get({ param: { id }, query: { ...query, open: "true" } }))),
    allPages((query) => unwrap(api.approvals.$get({ query: { ...query, chatId: id } }))),
  ]);
  const turns = turnsById([...page.turns, ...open]);
  return { ...emptyFeed, messages: page.items, older: page.next, turns, approvals, lastEventId: page.lastEventId };
}
