import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { query, type SDKResultMessage } from "@anthropic-ai/claude-agent-sdk";
import { afterEach, beforeEach, expect, test } from "vitest";
import { demoScript, type ScriptedApi, startScriptedApi } from "./index.ts";

let api: ScriptedApi;
let home: string;
let sessionId: string | undefined;

beforeEach(async () => {
  api = await startScriptedApi();
  home = await mkdtemp(join(tmpdir(), "scripted-api-"));
  sessionId = undefined;
});

afterEach(async () => {
  await api.close();
  await rm(home, { recursive: true, force: true, maxRetries: 5 });
});

async function turn(model: string, prompt: string): Promise<string> {
  let result: SDKResultMessage | undefined;
  const messages = query({
    prompt,
    options: {
      model,
      cwd: home,
      resume: sessionId,
      systemPrompt: { type: "preset", preset: "claude_code" },
      permissionMode: "default",
      canUseTool: async (name, input) => ({
        behavior: "allow",
        updatedInput:
          name === "AskUserQuestion"
            ? { ...input, answers: { "Which would you like to try next?": "Stop a reply" } }
            : input,
      }),
      env: {
        PATH: process.env.PATH,
        HOME: home,
        CLAUDE_CONFIG_DIR: join(home, "config"),
        ANTHROPIC_API_KEY: "dummy",
        ANTHROPIC_BASE_URL: api.url,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        CLAUDE_CODE_MAX_RETRIES: "0",
      },
    },
  });
  for await (const message of messages) if (message.type === "result") result = message;
  sessionId = result?.session_id;
  return result?.subtype === "success" ? result.result : "";
}

test.each([
  "claude-sonnet-4-5",
  "claude-haiku-4-5",
  "claude-opus-5",
  "claude-opus-5-5",
  "claude-sonnet-5-5",
  "claude-haiku-5-5",
])("two turns with thinking and tools on %s are accepted and cached", async (model) => {
  api.next(
    { thinking: "A command will tell.", toolCalls: [{ name: "Bash", input: { command: "echo $((6 * 7))" } }] },
    { thinking: "Load a tool.", toolCalls: [{ name: "ToolSearch", input: { query: "select:WebFetch" } }] },
    { thinking: "That is all.", text: "It is 42." },
  );
  expect(await turn(model, "first")).toBe("It is 42.");
  expect(await turn(model, "second")).toBe("You said: second");

  expect(api.requests.map((request) => request.refusal)).toEqual([undefined, undefined, undefined, undefined]);
  expect(api.requests[1]?.toolResults).toMatchObject([{ text: expect.stringMatching(/^42/), isError: false }]);
  const last = api.requests.at(-1);
  expect(last?.messages.flatMap(({ blocks }) => blocks).filter(({ type }) => type === "thinking")).toHaveLength(3);
  expect(last?.cache.readBytes).toBeGreaterThan(20_000);
  expect(last?.cache.uncachedBytes).toBeLessThan(2000);
});

test("the demo runs a command, asks a question and remembers the first prompt", async () => {
  api.use(demoScript);
  const model = "claude-sonnet-4-5";
  expect(await turn(model, "run echo $((6 * 7))")).toContain("```\n42\n```");
  expect(await turn(model, "ask")).toContain("Stop a reply");
  expect(await turn(model, "think")).toContain("2 earlier prompts. The first was:\n\n> run echo");
});
