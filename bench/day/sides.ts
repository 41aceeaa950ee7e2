import assert from "node:assert/strict";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { query } from "@anthropic-ai/claude-agent-sdk/core";
import { other } from "../../test/harness/installation.ts";
import { blind, model } from "./computed.ts";

/** A side is what the person works with. It holds one chat at a time. */
export interface Side {
  newChat(): Promise<void>;
  /** Resolves when the turn has ended. */
  say(text: string): Promise<void>;
  /** Waits until the turn asks for approval, and gives the function that allows it. */
  approval(): Promise<() => unknown>;
  /** Moves the clock to a time. */
  pass(until: number, isLooking: boolean): Promise<void>;
  /** Takes a turn on another provider, where the chat stays until the next `say`. */
  visit(): Promise<void>;
  restart(): Promise<void>;
  fork(): Promise<void>;
  close(): Promise<void>;
}

export interface Clock {
  moveTo(time: number): void;
  /** The last request that was no refresh arrived then. */
  requestedAt: number;
}

export const refreshPrompt = "Reply with only: ok";

export async function throughline(t, cwd: string, clock: Clock): Promise<Side> {
  const project = await t.project({ path: cwd, permissions: "ask" });
  const ours = `claude/${model}`;
  let chat = null;
  let lastTurn = null;
  const look = (looking: boolean) => t.post(`/api/chats/${chat.id}/presence`, { viewer: "tab", looking });
  const open = async (next): Promise<void> => {
    if (chat) await look(false);
    chat = next;
  };
  const say = async (text: string, on: string): Promise<void> => {
    if (chat.model !== on) chat = await t.patch(`/api/chats/${chat.id}`, { model: on });
    lastTurn = await t.send(chat, text);
    while (!lastTurn.endedAt) lastTurn = await t.ended(lastTurn);
    assert.equal(lastTurn.status, "done");
    assert.notEqual(lastTurn.continuity.cacheMiss?.reason, "unexplained");
  };
  return {
    newChat: async () => open(await t.chat(project, { model: ours })),
    say: (text) => say(text, ours),
    async approval() {
      const { id } = await t.approval(chat);
      return () => t.post(`/api/approvals/${id}`, { decision: "allow" });
    },
    async pass(until, isLooking) {
      // The server's own timers would do the same, but would not be waited for.
      for (let next = 0; next < until; clock.moveTo(next)) {
        await look(isLooking);
        const due = await t.library.cache.refreshDue();
        next = Math.min(until, due ? Date.parse(due) : until);
      }
    },
    visit: () => say("Have a look at it too.", other),
    restart: () => t.restart(),
    fork: async () => open(await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: lastTurn.id })),
    close: async () => {},
  };
}

/** The Agent SDK with nothing around it. It cannot visit another provider, so for it a visit is only a pause. */
export function bareSdk(t, cwd: string, clock: Clock, promptCacheTtl: "5m" | "1h", refreshes = false): Side {
  const approvals = new PassThrough({ objectMode: true });
  const agents = new Set<ReturnType<typeof start>>();
  let current: ReturnType<typeof start>;

  function start(options = {}) {
    const input = new PassThrough({ objectMode: true });
    const agent = query({
      prompt: input,
      options: {
        cwd,
        env: { ...t.env, CLAUDE_CONFIG_DIR: join(t.root, "bare") },
        model,
        systemPrompt: { type: "preset", preset: "claude_code" },
        settings: { promptCacheTtl },
        permissionMode: "default",
        canUseTool: (_, updatedInput) =>
          new Promise((resolve) => approvals.write(() => resolve({ behavior: "allow", updatedInput }))),
        ...options,
      },
    });
    const started = { agent, input, sessionId: options.resume, leftAt: null, refreshedAt: 0 };
    agents.add(started);
    return started;
  }

  function replace(options): void {
    const { agent, sessionId, refreshedAt } = current;
    agent.close();
    agents.delete(current);
    current = Object.assign(start({ resume: sessionId, ...options }), { refreshedAt });
  }

  /** Gives when a chat is refreshed next, or infinity. A chat that was left is refreshed like any other. */
  function dueAt({ leftAt, refreshedAt }): number {
    const requestedAt = leftAt ?? clock.requestedAt;
    const at = Math.max(requestedAt, refreshedAt) + blind.everyMs;
    return refreshes && at < requestedAt + blind.forMs ? at : Number.POSITIVE_INFINITY;
  }

  return {
    async newChat() {
      if (current) current.leftAt = clock.requestedAt;
      current = start();
    },
    async say(content) {
      current.input.write({ type: "user", message: { role: "user", content }, parent_tool_use_id: null });
      for (;;) {
        const { value } = await current.agent.next();
        current.sessionId = value.session_id;
        if (value.type === "result") return assert.equal(value.is_error, false);
      }
    },
    approval: async () => (await approvals.iterator({ destroyOnReturn: false }).next()).value,
    async pass(until) {
      for (;;) {
        const [next] = [...agents].sort((a, b) => dueAt(a) - dueAt(b));
        if (dueAt(next) >= until) break;
        clock.moveTo(dueAt(next));
        next.refreshedAt = dueAt(next);
        await next.agent.askSideQuestion(refreshPrompt);
      }
      for (const left of [...agents].filter((each) => each !== current && dueAt(each) === Number.POSITIVE_INFINITY)) {
        left.agent.close();
        agents.delete(left);
      }
      clock.moveTo(until);
    },
    visit: async () => {},
    restart: async () => replace({}),
    fork: async () => replace({ forkSession: true }),
    async close() {
      for (const { agent } of agents) agent.close();
    },
  };
}
