import { setMaxListeners } from "node:events";
import type { Access } from "../access/access.ts";
import type { Project } from "../chat/project.ts";
import type { NewTurn, Turn } from "../chat/turn.ts";
import type { TurnHook } from "../engine/index.ts";
import { sendAndFollow } from "./chat-turn.ts";
import type { LibraryDeps } from "./deps.ts";
import { readCall } from "./host/call.ts";
import { Hosts } from "./host/hosts.ts";
import { ServedCalls, type ServedConversations } from "./host/served.ts";
import type { Conversations } from "./host/types.ts";
import { streamOf, type TurnStream } from "./stream.ts";
import type { TurnOptions } from "./turn-options.ts";

/** What only a program that embeds Throughline can do. */
export interface Library {
  /** Sends a prompt as `send` does, and follows its turn to the end. */
  stream(chatId: string, prompt: string | Omit<NewTurn, "steer">, options?: TurnOptions): TurnStream<Turn>;
  /** This is for a host that keeps the history itself, and passes all of it on every call. */
  conversations: Conversations;
  /** Gives the conversations of a caller in another process, as the HTTP API serves them. */
  conversationsOf(access: Access): ServedConversations;
}

/** Call `close` once the engine has closed. It resolves when no caller needs the store any more. */
export function openLibrary(
  deps: LibraryDeps,
  scratchProject: () => Promise<Project>,
): { api: Library; hook: TurnHook; close(): Promise<void> } {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const closed = closing.signal;
  const hosts = new Hosts(deps, closed);
  const anywhere = { sees: () => true, defaultProjectId: async () => (await scratchProject()).id };
  const underWay = new Set<Promise<unknown>>();

  async function whileOpen<T>(work: () => Promise<T>): Promise<T> {
    deps.control.requireOpen();
    const result = work();
    underWay.add(result);
    return result.finally(() => underWay.delete(result));
  }

  const served = new ServedCalls({ ...deps, hosts, anywhere, whileOpen });
  const library: Library = {
    conversationsOf: (access) => served.of(access),
    stream(chatId, given, options) {
      const prompt = typeof given === "string" ? { text: given } : given;
      return streamOf((emit) => whileOpen(() => sendAndFollow(deps, { ...options, chatId, prompt, closed }, emit)));
    },
    conversations: {
      stream: (call) => streamOf((emit) => whileOpen(() => hosts.answer(readCall(call), emit, anywhere))),
      record: (key, change) => whileOpen(() => hosts.record(key, change)),
      close: (key) => whileOpen(() => hosts.close(key)),
      chatOf: (key) => whileOpen(() => hosts.chatOf(key)),
    },
  };
  return {
    api: library,
    hook: hosts.turns,
    async close() {
      closing.abort();
      await Promise.allSettled(underWay);
    },
  };
}
