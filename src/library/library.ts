import { setMaxListeners } from "node:events";
import type { Project } from "../chat/project.ts";
import type { NewTurn, Turn } from "../chat/turn.ts";
import type { Core } from "../engine/core.ts";
import { sendAndFollow } from "./chat-turn.ts";
import { Hosts } from "./host/hosts.ts";
import type { Conversations } from "./host/types.ts";
import { streamOf, type TurnStream } from "./stream.ts";
import type { TurnOptions } from "./turn-options.ts";

/** What only a program that embeds Throughline can do. */
export interface Library {
  /** Sends a prompt as `send` does, and follows its turn to the end. */
  stream(chatId: string, prompt: string | Omit<NewTurn, "steer">, options?: TurnOptions): TurnStream<Turn>;
  /** For a host that keeps the history itself, and passes all of it on every call. */
  conversations: Conversations;
}

/** Call `close` once the workers have closed. It resolves when no caller needs the store any more. */
export function openLibrary(
  core: Core,
  scratchProject: () => Promise<Project>,
): { library: Library; close(): Promise<void> } {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const closed = closing.signal;
  const hosts = new Hosts(core, scratchProject, closed);
  const underWay = new Set<Promise<unknown>>();

  async function whileOpen<T>(work: () => Promise<T>): Promise<T> {
    core.workers.requireOpen();
    const result = work();
    underWay.add(result);
    return result.finally(() => underWay.delete(result));
  }

  const library: Library = {
    stream(chatId, given, options) {
      const prompt = typeof given === "string" ? { text: given } : given;
      return streamOf((emit) => whileOpen(() => sendAndFollow(core, { ...options, chatId, prompt, closed }, emit)));
    },
    conversations: {
      stream: (call) => streamOf((emit) => whileOpen(() => hosts.answer(call, emit))),
      record: (key, change) => whileOpen(() => hosts.record(key, change)),
      close: (key) => whileOpen(() => hosts.close(key)),
      chatOf: (key) => whileOpen(() => hosts.chatOf(key)),
    },
  };
  return {
    library,
    async close() {
      closing.abort();
      await Promise.allSettled(underWay);
    },
  };
}
