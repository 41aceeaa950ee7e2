import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import deferred from "p-defer";
import { describe, expect, test } from "vitest";
import { bash, driveModes, how, install, timesSent } from "./harness/index.ts";

/** The least that the binary takes for an MCP server. */
const mcpServer = `
  const results = {
    initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "w", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "forecast", description: "Tells the weather", inputSchema: { type: "object" } }] }),
    "tools/call": () => ({ content: [{ type: "text", text: "Sleet all week" }] }),
  };
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
  });`;
const mcpFiles = {
  "weather.cjs": mcpServer,
  ".mcp.json": JSON.stringify({ mcpServers: { weather: { command: "node", args: ["weather.cjs"] } } }),
};
const skill = { ".claude/skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets in Welsh\n---\nSay bore da." };
const subagent = { toolCalls: [{ name: "Agent", input: { description: "Look", prompt: "Count the sheep" } }] };

describe.each(driveModes)("in %s mode", (driveMode) => {
  test("the folder's CLAUDE.md, skills and MCP servers are honoured, also after a resume", async () => {
    const t = await install();
    const path = t.folder({ "CLAUDE.md": "Indent with three spaces.", ...skill, ...mcpFiles });
    const chat = await t.chat(await t.project({ path, driveMode, instructions: "Sign off with a bird." }));
    await t.say(chat, "Hello");
    expect(t.lastRequest.system).toContain("Sign off with a bird.");
    expect(t.lastRequest.tools).toEqual(expect.arrayContaining(["Bash", "Edit", "Read"]));
    expect(t.lastRequest.text).toContain("Indent with three spaces.");
    expect(t.lastRequest.text).toContain("Greets in Welsh");

    await t.restart();
    t.api.next({ toolCalls: [{ name: "mcp__weather__forecast" }] });
    await t.say(chat, "/greet");
    expect(t.lastRequest.text).toContain("Say bore da.");
    expect(t.lastRequest.toolResults[0].text).toContain("Sleet all week");
    expect(t.api.requests[1].cache.uncachedBytes).toBeLessThan(2000);
  });

  test("a subagent's output hangs off its call, and its end wakes the agent for a turn of its own", async () => {
    const t = await install();
    const chat = await t.chat(await t.project({ driveMode }));
    const events = await t.follow(`/api/chats/${chat.id}/events`);
    const gate = deferred<void>();
    t.api.next(subagent);
    t.api.use(({ prompt, text }) => {
      if (prompt === "Count the sheep") return gate.promise.then(() => "Eleven sheep.");
      return text.includes("Eleven sheep.") ? "They are eleven." : "Started.";
    });
    expect((await t.say(chat, "Delegate")).reply).toBe("Started.");
    gate.resolve();

    const woken = () => events.seen.findLast(({ turn }) => turn?.origin === "agent")?.turn;
    await expect.poll(() => woken()?.status).toBe("done");
    expect(woken()).toMatchObject({ prompts: [], reply: "They are eleven.", continuity: { kind: "delta" } });
    const messages = await t.messages(chat);
    const call = messages.flatMap(({ blocks }) => blocks).find(({ type }) => type === "tool_call");
    expect(messages.find(({ parentCallId }) => parentCallId)).toMatchObject({
      parentCallId: call.id,
      blocks: [{ text: "Eleven sheep." }],
    });
    await expect
      .poll(() => events.seen.filter(({ type }) => type === "background").map(({ busy }) => busy))
      .toEqual(expect.arrayContaining([true, false]));

    const next = await t.say(chat, "Thanks");
    expect(how(next)).toBe(driveMode === "session" ? "done delta/prefix_matched" : "done reattach/batch_mode");
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  });
});

test("the folder's own permission rules and hooks apply, and a steering prompt that a hook blocks does not hang its turn", async () => {
  const t = await install();
  const command = "! grep -q SECRET || exit 2; echo The hook ran";
  const hooks = { UserPromptSubmit: [{ hooks: [{ type: "command", command }] }] };
  const path = t.folder({
    ".claude/settings.json": JSON.stringify({ permissions: { allow: ["Bash(touch *)"] }, hooks }),
  });
  const chat = await t.chat(await t.project({ path, permissions: "ask" }));
  t.api.next(bash("touch made"));
  const turn = await t.send(chat, "Make it");
  expect((await t.get(`/api/turns/${turn.id}?wait=15`)).status).toBe("done");
  expect(existsSync(join(path, "made"))).toBe(true);
  expect(t.lastRequest.text).toContain("The hook ran");

  const { length } = t.api.requests;
  t.api.next({ text: "word ".repeat(30), chunkDelayMs: 50 });
  const steered = await t.send(chat, "Go");
  await expect.poll(() => t.api.requests.length).toBe(length + 1);
  await t.send(chat, "A SECRET", { steer: true });
  expect((await t.get(`/api/turns/${steered.id}?wait=20`)).status).toBe("done");
  await t.say(chat, "Next");
  expect(t.lastRequest.text).not.toContain("SECRET");
});

test("the chat's commands include the folder's skills, and listing them calls no model", async () => {
  const t = await install();
  const chat = await t.chat(await t.project({ path: t.folder(skill) }));
  const { items } = await t.get(`/api/chats/${chat.id}/commands`);
  expect(items.map(({ name }) => name)).toEqual(expect.arrayContaining(["greet", "compact", "clear"]));
  expect(t.api.requests).toEqual([]);
});

test.each(["claude/claude-sonnet-4-5", "other/scripted"])("the shell of %s has no key or token", async (model) => {
  const t = await install({ env: { OPENAI_API_KEY: "dummy-key-openai", EDITOR: "ed" } });
  const project = await t.project();
  t.api.next(bash("env > env.txt"));
  await t.say(await t.chat(project, { model }), "Show it");
  const env = readFileSync(join(project.path, "env.txt"), "utf8");
  expect(env).toContain("HOME=");
  expect(env).not.toMatch(/dummy-key|test-token/);
});

test("a prompt with a NUL, half an emoji or a line separator outlasts a restart, and a changed .mcp.json is named as the reason for a new process", async () => {
  const t = await install();
  const project = await t.project();
  const chat = await t.chat(project);
  const text = "a\0b \ud83d c\u2028d";
  expect((await t.say(chat, text)).status).toBe("done");
  await t.restart();
  expect(how(await t.say(chat, "Next"))).toBe("done reattach/session_shutdown");
  expect((await t.messages(chat))[0].blocks[0].text).toBe(text);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

  t.folder(mcpFiles, project.path);
  expect(how(await t.say(chat, "Again"))).toBe("done reattach/toolset_changed");
  expect([timesSent(t.lastRequest, "You said: Next"), t.refusals()]).toEqual([1, []]);
});

test("a long tool result outlives the session that saved it, until the chat is erased", async () => {
  const t = await install();
  const chat = await t.chat();
  t.api.next(bash("seq 30000"));
  await t.say(chat, "Count");
  const saved = t.lastRequest.toolResults[0].text.match(/\/\S+tool-results\/\S+\.txt/)[0];
  await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: (await t.say(chat, "Again")).id }));
  expect(existsSync(saved)).toBe(true);

  await t.patch(`/api/chats/${chat.id}`, { continuity: false });
  await t.say(chat, "Elsewhere", { model: "other/scripted" });
  await t.delete(`/api/chats/${chat.id}`);
  await t.delete("/api/trash");
  expect([existsSync(saved), t.transcripts()]).toEqual([false, []]);
});
