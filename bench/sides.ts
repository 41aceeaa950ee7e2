import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { get, request } from "node:http";
import { basename, join } from "node:path";
import { PassThrough } from "node:stream";
import { query } from "@anthropic-ai/claude-agent-sdk/core";
import { createParser } from "eventsource-parser";
import { projectFolderName } from "../src/runtimes/claude/config.ts";
import { claudeSession, importChat, save } from "../test/history/transcripts.ts";

/** Each turn gives the milliseconds to its first token. */
export interface Talker {
  say(text: string): Promise<number>;
  close(): void;
}

export interface History {
  sessionId: string;
  file: string;
}

/** The Agent SDK with nothing of ours around it. Its process starts with the first turn, on a fresh copy of `history`. */
export function bareSdk(t, cwd: string, history?: History): Talker {
  const configFolder = join(t.root, "bare");
  if (history) {
    mkdirSync(join(configFolder, "projects", "bare"), { recursive: true });
    copyFileSync(history.file, join(configFolder, "projects", "bare", `${history.sessionId}.jsonl`));
  }
  const input = new PassThrough({ objectMode: true });
  let agent: ReturnType<typeof query> | undefined;
  return {
    async say(content) {
      const start = performance.now();
      agent ??= query({
        prompt: input,
        options: {
          cwd,
          resume: history?.sessionId,
          env: { ...t.env, CLAUDE_CONFIG_DIR: configFolder, CLAUDE_CODE_PROJECT_DIR_NAME: "bare" },
          model: "claude-sonnet-4-5",
          systemPrompt: { type: "preset", preset: "claude_code" },
          includePartialMessages: true,
          permissionMode: "default",
          canUseTool: async (_, updatedInput) => ({ behavior: "allow", updatedInput }),
        },
      });
      input.write({ type: "user", message: { role: "user", content }, parent_tool_use_id: null });
      let first = Number.NaN;
      for (;;) {
        const { value } = await agent.next();
        if (value.event?.delta?.type === "text_delta") first ||= performance.now() - start;
        if (value.type !== "result") continue;
        assert.equal(value.result, `You said: ${content}`);
        return first;
      }
    },
    close: () => agent?.close(),
  };
}

/**
 * A chat over HTTP, whose turns must continue as `expected` says. It uses Node's plain client: the scripted API shares
 * this process, so the work of `fetch` would delay the model too.
 */
export async function overHttp(t, { id }: { id: string }, expected = /./): Promise<Talker> {
  const headers = { authorization: `Bearer ${t.token}`, "content-type": "application/json" };
  const events = new PassThrough({ objectMode: true });
  const parser = createParser({ onEvent: ({ data }) => events.write({ at: performance.now(), ...JSON.parse(data) }) });
  const { lastEventId } = await t.get(`/api/chats/${id}`);
  const [stream] = await once(get(`${t.url}/api/chats/${id}/events?after=${lastEventId}`, { headers }), "response");
  stream
    .setEncoding("utf8")
    .on("data", parser.feed)
    .on("error", () => {});
  return {
    async say(text) {
      const start = performance.now();
      const post = { method: "POST", headers };
      request(`${t.url}/api/chats/${id}/turns`, post, (answer) => answer.resume()).end(JSON.stringify({ text }));
      let first = Number.NaN;
      for await (const { type, at, turn } of events.iterator({ destroyOnReturn: false })) {
        if (type === "delta") first ||= at - start;
        if (!turn?.endedAt) continue;
        assert.equal(turn.reply, `You said: ${text}`);
        assert.match(`${turn.continuity.kind}/${turn.continuity.reason}`, expected);
        break;
      }
      return first;
    },
    close: () => stream.destroy(),
  };
}

export function oneTurn(talker: Talker, round: number): Promise<number> {
  return talker.say(`Turn ${round}`).finally(talker.close);
}

/**
 * A chat that has taken one turn, and a copy of its transcript for the bare SDK. The messages are short, so that 10,000
 * fit the window.
 */
export async function sharedHistory(t, messages: number): Promise<{ chat; cwd: string; history: History }> {
  const cwd = t.folder();
  const session = claudeSession({ cwd });
  for (let index = 0; index < messages; index += 2)
    session.exchange(`What of step ${index}?`, `Step ${index} is done, and passes.`);
  const chat = await importChat(t, session);
  await t.say(chat, "Hello");
  const transcript = t.transcripts().find((path: string) => path.includes(projectFolderName(cwd)));
  const file = save(t.folder(), "history.jsonl", readFileSync(transcript));
  return { chat, cwd, history: { sessionId: basename(transcript, ".jsonl"), file } };
}
