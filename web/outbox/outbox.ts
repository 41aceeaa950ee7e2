import { create } from "zustand";
import { limits } from "../../src/chat/limits.ts";
import type { FileBlock } from "../../src/chat/message.ts";
import type { Turn, TurnError } from "../../src/chat/turn.ts";
import type { NewWorktree } from "../../src/chat/worktree.ts";
import { api, unwrap } from "../api/client.ts";
import { explain, isPassing, isSignedOut } from "../api/failure.ts";
import { noteChat, useConnection } from "../api/live-lists.ts";
import { keysUnder, load, save } from "../app/storage.ts";

/** A send stays in the browser's storage until the server acknowledges it. */
export interface Send {
  /** The idempotency key makes repeated posts, from any tab, start one turn. */
  key: string;
  chatId: string;
  text: string;
  files: FileBlock[];
  steer: boolean;
  /** A new chat gets this worktree first. */
  worktree?: NewWorktree;
  madeAt: number;
  hasFailedOnce?: boolean;
  refusal?: TurnError;
}

// Each send has its own storage key, so that two tabs never overwrite each other's.
const PREFIX = "outbox:";

export const useOutbox = create<Send[]>(stored);
const listeners = new Set<(turn: Turn) => void>();
let isDelivering = false;
let retry: number | undefined;

export function send(message: Pick<Send, "chatId" | "text" | "files" | "steer" | "worktree">): void {
  // Browsers withhold randomUUID from pages served over plain HTTP.
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  write(key, { ...message, key, madeAt: Date.now() });
  void deliver();
}

export function discard({ key }: Send): void {
  write(key, undefined);
}

export function sendAgain(refused: Send): void {
  write(refused.key, { ...refused, refusal: undefined });
  void deliver();
}

export function onAccepted(listener: (turn: Turn) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Stored sends are delivered now and after each reconnect, until the returned function is called. */
export function startOutbox(): () => void {
  const unsubscribe = useConnection.subscribe((connection) => connection === "open" && void deliver());
  addEventListener("storage", refresh);
  void deliver();
  return () => {
    unsubscribe();
    removeEventListener("storage", refresh);
  };
}

/** Sends go one at a time, oldest first, so that they arrive in the order in which they were written. */
async function deliver(): Promise<void> {
  if (isDelivering) return;
  isDelivering = true;
  clearTimeout(retry);
  let next = waiting();
  while (next && (await settle(next))) next = waiting();
  if (next) retry = window.setTimeout(deliver, limits.longestReconnectMs);
  isDelivering = false;
}

/** The result is false if the send must be retried. */
async function settle(sent: Send): Promise<boolean> {
  try {
    if (sent.worktree) await makeWorktree(sent, sent.worktree);
    const turn = await post(sent);
    for (const listener of listeners) listener(turn);
    discard(sent);
    return true;
  } catch (error) {
    const isRefused = !isPassing(error) && !isSignedOut(error);
    const outcome = isRefused ? { refusal: explain(error) } : { hasFailedOnce: true };
    // The user may have taken it back in the meantime.
    if (load(PREFIX + sent.key)) write(sent.key, { ...sent, ...outcome });
    return isRefused;
  }
}

async function makeWorktree({ key, chatId }: Send, json: NewWorktree): Promise<void> {
  const [route, param] = [api.chats[":id"], { id: chatId }];
  // An earlier send, or an earlier try of this one, may have made it.
  if ((await unwrap(route.$get({ param }))).worktree) return;
  noteChat(await unwrap(route.worktree.$post({ param, json }, { headers: { "idempotency-key": key } })));
}

function post({ key, chatId, text, files, steer }: Send): Promise<Turn> {
  const json = { text, steer, files: files.map(({ hash, name }) => ({ hash, name })) };
  const init = { signal: AbortSignal.timeout(limits.silentStreamMs) };
  return unwrap(
    api.chats[":id"].turns.$post({ param: { id: chatId }, header: { "idempotency-key": key }, json }, { init }),
  );
}

function waiting(): Send | undefined {
  return stored().find(({ refusal }) => !refusal);
}

function stored(): Send[] {
  return keysUnder(PREFIX)
    .flatMap((key) => load<Send>(key) ?? [])
    .sort((a, b) => a.madeAt - b.madeAt);
}

function write(key: string, value: Send | undefined): void {
  save(PREFIX + key, value);
  refresh();
}

function refresh(): void {
  useOutbox.setState(stored(), true);
}
