import { createStore } from "zustand";
import type { Chat } from "../../src/chat/chat.ts";
import type { ChatMessage } from "../../src/chat/entry.ts";
import type { ChatEvent } from "../../src/chat/event.ts";
import { limits } from "../../src/chat/limits.ts";
import type { MessagePlace } from "../../src/chat/search.ts";
import type { Turn } from "../../src/chat/turn.ts";
import { cache } from "../api/cache.ts";
import { allPages, api, unwrap } from "../api/client.ts";
import { isPassing } from "../api/failure.ts";
import { noteChat } from "../api/live-lists.ts";
import { follow } from "../api/socket.ts";
import { applyEvent, emptyFeed, type FeedState, type Stretch, shownOf, startsMidTurn, turnsById } from "./state.ts";

/** The message that a link, Find or the outline leads to. */
export interface Sought {
  entryId: string;
  /** Without an index among the message's blocks, the one with the most words is taken. */
  block?: number;
  words?: string[];
  /** Find leads to one of a phrase's places in the block. */
  match?: { phrase: string; index: number; count: number };
  isDone?: boolean;
}

type Turns = FeedState["turns"];
type Fetched = Stretch & { turns: Turns };

export interface FeedView extends FeedState {
  sought: Sought | null;
  isFinding: boolean;
  isLoaded: boolean;
  loadError: unknown;
}

/** A feed loads a chat's newest page, and then applies every later event. */
export class Feed {
  readonly view = createStore<FeedView>(() => ({
    ...emptyFeed,
    sought: null,
    isFinding: false,
    isLoaded: false,
    loadError: null,
  }));
  /** The state is at most one frame ahead of the view. */
  private state = emptyFeed;
  private opening = new AbortController();
  private frame: number | undefined;
  private loading: { cursor: string; done: Promise<void> } | undefined;
  /** Only the last wish to see a message is granted. */
  private wishes = 0;

  constructor(readonly chatId: string) {}

  /** The current content stays on screen until the server's fresh state arrives. */
  async open(): Promise<void> {
    this.close();
    this.opening = new AbortController();
    const { signal } = this.opening;
    try {
      const fresh = await fetchSnapshot(this.chatId);
      if (signal.aborted) return;
      const isFollowed = cache.getQueryData<Chat>(["chat", this.chatId])?.followed?.running;
      const snapshot = isFollowed ? withEarlier(this.state, fresh) : fresh;
      this.state = snapshot;
      this.view.setState({ ...snapshot, isLoaded: true, loadError: null });
      // A failure shows as the button that loads earlier messages.
      if (!holdsStartOf(snapshot.messages.at(-1)?.turnId, snapshot, snapshot.turns)) this.loadOlder().catch(() => {});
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

  /** This loads at least the rest of the first turn, whose calls can only then be counted. */
  loadOlder(): Promise<void> {
    const { messages, older } = shownOf(this.state);
    if (older === null) return Promise.resolve();
    if (this.loading?.cursor === older) return this.loading.done;
    const done = this.fetchBack(older, (got, turns) => holdsStartOf(messages[0]?.turnId, got, turns))
      .then(({ turns, ...got }) => {
        const shown = shownOf(this.state);
        if (shown.older !== older) return;
        const longer = { ...got, messages: [...got.messages, ...shown.messages] };
        this.showWith(turns, this.state.excerpt ? { excerpt: longer } : longer);
      })
      .finally(() => {
        if (this.loading?.done === done) this.loading = undefined;
      });
    this.loading = { cursor: older, done };
    return done;
  }

  /** This lengthens the excerpt, until it meets the newest messages. */
  async loadNewer(): Promise<void> {
    const lastId = this.state.excerpt?.messages.at(-1)?.id;
    if (!lastId) return;
    const { cursor } = await locate(this.chatId, lastId);
    const { turns, messages } = await this.fetchBack(cursor, (got) => got.messages.some(({ id }) => id === lastId));
    const { excerpt } = this.state;
    if (excerpt?.messages.at(-1)?.id !== lastId) return;
    const newer = messages.slice(messages.findIndex(({ id }) => id === lastId) + 1);
    this.showStretch({ ...excerpt, messages: [...excerpt.messages, ...newer] }, turns);
  }

  /** This loads a message of the current branch with its whole turn, and has the page scroll to it. */
  async seek(sought: Sought): Promise<void> {
    const wish = ++this.wishes;
    const isThere = (stretch: Stretch, turns: Turns): boolean => canShow(sought.entryId, stretch, turns);
    if (isThere(this.state, this.state.turns)) this.show({ ...this.state, excerpt: null });
    else if (!isThere(shownOf(this.state), this.state.turns)) {
      const { turns, ...got } = await this.fetchBack((await locate(this.chatId, sought.entryId)).cursor, isThere);
      if (wish !== this.wishes) return;
      this.showStretch(got, turns);
    }
    this.view.setState({ sought });
  }

  /** What was sought stays unfolded and in place, but is no longer marked. */
  unmark(): void {
    this.wishes += 1;
    this.view.setState(({ sought }) => ({ sought: sought && { ...sought, isDone: true } }));
  }

  showNewest(): void {
    this.unmark();
    if (this.state.excerpt) this.show({ ...this.state, excerpt: null });
  }

  private async fetchBack(from: string | null, isEnough: (got: Stretch, turns: Turns) => boolean): Promise<Fetched> {
    let got: Fetched = { messages: [], older: from, turns: {} };
    do {
      const limit = String(got.messages.length === 0 ? limits.defaultPageItems : limits.pageItems);
      const query = { cursor: got.older ?? undefined, limit };
      const page = await unwrap(api.chats[":id"].messages.$get({ param: { id: this.chatId }, query }));
      const turns = { ...got.turns, ...turnsById(page.turns) };
      got = { messages: [...page.items, ...got.messages], older: page.next, turns };
    } while (got.older !== null && !isEnough(got, got.turns));
    return got;
  }

  /** A stretch that reaches the newest messages joins them. */
  private showStretch(stretch: Stretch, turns: Turns): void {
    const { messages } = this.state;
    const known = new Set(stretch.messages.map(({ id }) => id));
    const whole = {
      ...stretch,
      messages: [...stretch.messages, ...messages.filter(({ id }) => !known.has(id))],
      excerpt: null,
    };
    this.showWith(turns, known.has(messages[0]?.id ?? "") ? whole : { excerpt: stretch });
  }

  /** Events keep the known turns newer than any page. */
  private showWith(turns: Turns, changes: Partial<FeedState>): void {
    this.show({ ...this.state, ...changes, turns: { ...turns, ...this.state.turns } });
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

export function locate(id: string, entryId: string): Promise<MessagePlace> {
  return unwrap(api.chats[":id"].messages[":entryId"].$get({ param: { id, entryId } }));
}

function holdsStartOf(turnId: string | undefined, stretch: Stretch, turns: Turns): boolean {
  return stretch.messages[0]?.turnId !== turnId || !startsMidTurn(stretch, turns);
}

/** A subagent's message is shown only under its call, which may be turns earlier. */
function canShow(entryId: string, stretch: Stretch, turns: Turns): boolean {
  const message = stretch.messages.find(({ id }) => id === entryId);
  const isCaller = ({ blocks }: ChatMessage): boolean =>
    blocks.some((block) => block.type === "tool_call" && block.id === message?.parentCallId);
  const shown = message?.parentCallId === undefined ? message : stretch.messages.find(isCaller);
  return shown !== undefined && holdsStartOf(shown.turnId, stretch, turns);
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

/** A chat that grows in a terminal is fetched again and again, and whoever reads further up keeps their place. */
function withEarlier({ messages, older, turns, excerpt }: FeedState, fresh: FeedState): FeedState {
  const at = messages.findIndex(({ id }) => id === fresh.messages[0]?.id);
  if (at === -1) return fresh;
  const earlier = messages.slice(0, at);
  const shown = new Set([...earlier, ...(excerpt?.messages ?? [])].map(({ turnId }) => turnId));
  const kept = Object.fromEntries(Object.entries(turns).filter(([id]) => shown.has(id)));
  return { ...fresh, messages: [...earlier, ...fresh.messages], older, excerpt, turns: { ...kept, ...fresh.turns } };
}
