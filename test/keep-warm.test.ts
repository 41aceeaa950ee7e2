import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { codex, installWithCodex } from "./harness/codex.ts";
import { bash, install, other } from "./harness/index.ts";

const MINUTE = 60_000;
const sonnet = "claude/claude-sonnet-5-6";
const routed = "router/anthropic/claude-sonnet-5";
const long = "A line of the long history.\n".repeat(7500);
const prices = { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 };

beforeEach(() => void vi.useFakeTimers({ toFake: ["Date"], shouldAdvanceTime: true }));
afterEach(() => void vi.useRealTimers());

const isRefresh = ({ prompt }) => prompt === "Reply with only: ok";
const refreshes = (t) => t.api.requests.filter(isRefresh);
const look = (t, chat, looking = true) =>
  t.request("POST", `/api/chats/${chat.id}/presence`, { viewer: "tab", looking });
const keep = (t, chat, minutes) => t.request("PUT", `/api/chats/${chat.id}/keep-warm`, { minutes });

const config = (url) => ({
  defaultModel: sonnet,
  providers: {
    other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted"] },
    router: { kind: "openai-compatible", server: "openrouter", baseUrl: `${url}/v1`, apiKeyEnv: "OPENAI_API_KEY" },
  },
  models: { [routed]: { prices, contextTokens: 200_000 } },
});

function start(options = {}) {
  const api = { now: () => Date.now(), models: { server: "openrouter" }, script: () => "ok" };
  return install({ api, config, env: { OPENAI_API_KEY: "dummy-key-for-openai" }, ...options });
}

/** Moves the clock, and stops wherever a server wants to look at a cache. */
async function pass(minutes, ...servers) {
  const end = Date.now() + minutes * MINUTE;
  for (let next = 0; next < end; ) {
    const times = await Promise.all(servers.map((t) => t.library.cache.refreshDue()));
    next = Math.min(end, ...times.flatMap((time) => (time ? Date.parse(time) : [])));
    vi.setSystemTime(Math.max(Date.now(), next));
  }
}

async function longChat(t, model, project = undefined) {
  const chat = await t.chat(project, { model });
  await t.say(chat, long);
  return chat;
}

test("an approval that waits is followed by a cache hit, and the refreshes leave no trace but on the meter", async () => {
  const t = await start();
  const project = await t.project({ permissions: "ask" });
  const chat = await longChat(t, sonnet, project);
  t.api.next(bash("touch approved"));
  const turn = await t.send(chat, "Go.");
  const approval = await t.approval(chat);

  // The server's own timer sends the first refresh, whose answer tries to run a tool.
  t.api.next(bash("touch forbidden"));
  vi.setSystemTime(Date.now() + 4.6 * MINUTE);
  await expect.poll(() => refreshes(t).length).toBe(1);
  await pass(6, t);
  await t.post(`/api/approvals/${approval.id}`, { decision: "allow" });
  const ended = await t.ended(turn);

  expect(t.lastRequest.cache.readBytes).toBeGreaterThan(200_000);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(3000);
  expect(["approved", "forbidden"].map((name) => existsSync(join(project.path, name)))).toEqual([true, false]);
  const traces = [t.lastRequest.text, JSON.stringify(await t.messages(chat)), readFileSync(t.transcripts()[0], "utf8")];
  expect(traces.join()).not.toMatch(/only: ok|forbidden/);
  expect(t.refusals()).toEqual([]);

  const { refreshes: line, total, byReason } = await t.get("/api/stats");
  const readTokens = t.api.requests.reduce((sum, { cache }) => sum + cache.readBytes / 4, 0);
  expect(line).toMatchObject({ count: 2, wastedUsd: 0 });
  expect(line.savedUsd).toBeGreaterThan(5 * line.costUsd);
  expect(byReason.find(({ key }) => key === "cache_refresh")).toMatchObject({
    turns: 0,
    estimatedCostUsd: line.costUsd,
  });
  expect(total.turns).toBe(2);
  expect(total.cacheReadTokens).toBeCloseTo(readTokens, -1);
  expect(ended.usage.cacheReadTokens).toBeLessThan(2.1 * ended.usage.contextTokens);

  // A refresh that hangs holds up no turn.
  await look(t, chat);
  t.api.next({ stall: "before" });
  vi.setSystemTime(Date.now() + 4.6 * MINUTE);
  await expect.poll(() => refreshes(t).length).toBe(3);
  expect((await t.say(chat, "Next.")).status).toBe("done");
});

test("Claude's cache outlasts a visit and a restart, with no process and none of the user's hooks", async () => {
  // The MCP server's tools are then part of the prefix, so the refresh has to wait for them.
  const t = await start({ env: { ENABLE_TOOL_SEARCH: "false" } });
  const mcpServers = {
    weather: { command: "node", args: [join(import.meta.dirname, "projects/weather-server.fixture.mjs")] },
  };
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "echo x >> starts" }] }] };
  const path = t.folder({ ".claude/settings.json": JSON.stringify({ hooks }) });
  const chat = await longChat(t, sonnet, await t.project({ path, mcpServers }));
  await t.patch(`/api/chats/${chat.id}`, { model: other });
  await t.say(chat, "A visit.");
  await t.restart();
  await pass(7, t);

  expect(refreshes(t).map(({ text, cache }) => [text.includes("A visit."), cache.uncachedBytes < 3000])).toEqual([
    [false, true],
  ]);
  expect([readFileSync(join(path, "starts"), "utf8"), t.transcripts().length]).toEqual(["x\n", 1]);
  expect((await t.say(chat, "Back.", { model: sonnet })).continuity.cacheMiss).toBe(null);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(3000);
});

test("after a skill on another model, the chat's own cache is kept, and an old dev server is no reason for that", async () => {
  const t = await start();
  const path = t.folder({ ".claude/commands/deep.md": "---\nmodel: claude-opus-5-6\n---\nThink." });
  const chat = await longChat(t, sonnet, await t.project({ path }));
  await t.say(chat, "/deep");
  await look(t, chat);
  await pass(6, t);
  await look(t, chat, false);
  expect((await t.say(chat, "Go on.")).continuity.cacheMiss).toBe(null);
  t.api.next(bash("sleep 1000", { run_in_background: true }));
  await t.say(chat, "Serve.");
  await pass(6, t);
  await t.say(chat, "Something else.");
  await pass(6, t);
  expect(refreshes(t).map(({ body }) => body.model)).toEqual(["claude-sonnet-5-6", "claude-sonnet-5-6"]);
});

test("a request whose usage is not known yet has renewed the cache itself", async () => {
  const t = await start();
  const chat = await longChat(t, routed, await t.project({ permissions: "ask" }));
  t.api.next(bash("touch approved"), { text: "Slowly", stall: "after" });
  await t.send(chat, "Go.");
  const approval = await t.approval(chat);
  await pass(4.4, t);
  await t.post(`/api/approvals/${approval.id}`, { decision: "allow" });
  await expect.poll(() => t.api.requests.length).toBe(3);
  await pass(4, t);
  expect(refreshes(t)).toEqual([]);
  await pass(1, t);
  expect(refreshes(t).map(({ cache }) => cache.uncachedBytes < 1000)).toEqual([true]);
});

test("a chat that is to be kept for hours takes the 1-hour cache, and its live agent's refreshes run none of the user's hooks", async () => {
  const t = await start();
  const hooks = { SubagentStop: [{ hooks: [{ type: "command", command: "touch stopped" }] }] };
  const path = t.folder({ ".claude/settings.json": JSON.stringify({ hooks }) });
  const chat = await t.chat(await t.project({ path }));
  expect((await t.cli(["keep-warm", chat.id, "3h"])).stdout).toContain("from the next turn on");
  await t.say(chat, long);
  expect(t.lastRequest.body.system.at(-1).cache_control.ttl).toBe("1h");
  await pass(170, t);
  expect((await t.say(chat, "Back.")).continuity.kind).toBe("delta");
  expect([refreshes(t).length, t.lastRequest.cache.uncachedBytes < 3000]).toEqual([2, true]);
  expect(existsSync(join(path, "stopped"))).toBe(false);
});

test("each reason brings a refresh, and nothing else does", async () => {
  // A midnight within the test would renew the daily budget.
  vi.setSystemTime(new Date().setUTCHours(24));
  const t = await start();
  const project = await t.project();
  t.api.use(({ prompt }) => (prompt.endsWith("Take long.") ? { stall: "before" } : undefined));
  const calling = (tool, input) => async (chat) => {
    await t.patch(`/api/projects/${chat.projectId}/self-driving`, { enabled: true });
    t.api.next({ toolCalls: [{ name: `mcp__throughline__${tool}`, input }] });
    await t.say(chat, "Wait.");
  };
  const looked = (change) => async (chat) => [await look(t, chat), await change(chat)];
  const cases = {
    nobody: async () => {},
    looking: (chat) => look(t, chat),
    draft: (chat) => t.request("PUT", "/api/drafts/browser", { chatIds: [chat.id] }),
    kept: (chat) => keep(t, chat, 10),
    wakeUp: calling("schedule_wake_up", { seconds: 480, note: "Now." }),
    child: calling("create_chat", { text: "Take long." }),
    fork: async (chat, turn) => look(t, await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id })),
    keptNoLonger: async (chat) => [await keep(t, chat, 10), await t.delete(`/api/chats/${chat.id}/keep-warm`)],
    archived: looked((chat) => t.patch(`/api/chats/${chat.id}`, { archived: true })),
    trashed: looked((chat) => t.delete(`/api/chats/${chat.id}`)),
    moved: looked((chat) => t.post(`/api/chats/${chat.id}/move`, { projectId: project.id })),
    cleared: looked((chat) => t.say(chat, "/clear")),
    compacted: looked((chat) => t.say(chat, "/compact")),
    rethought: looked((chat) => t.patch(`/api/chats/${chat.id}`, { thinking: "high" })),
    switched: looked((chat) => t.patch(`/api/chats/${chat.id}`, { model: other })),
    off: looked((chat) => t.patch(`/api/projects/${chat.projectId}`, { keepWarm: false })),
    overBudget: looked((chat) => t.patch(`/api/budget?projectId=${chat.projectId}`, { dayUsd: 0.01 })),
  };
  for (const [name, prepare] of Object.entries(cases)) {
    const chat = await t.chat(undefined, { model: routed });
    await prepare(chat, await t.say(chat, `${name} ${long.slice(0, 60_000)}`));
  }
  await pass(6, t);

  const names = refreshes(t).map(({ text }) => /(\w+) A line/.exec(text)[1]);
  expect(names.sort()).toEqual(["child", "draft", "fork", "kept", "looking", "wakeUp"]);
  expect(Math.max(...refreshes(t).map(({ cache }) => cache.uncachedBytes))).toBeLessThan(1000);
});

test("a chat that is kept warm stays so while its fork goes on", async () => {
  const t = await start();
  const chat = await t.chat(undefined, { model: routed });
  const turn = await t.say(chat, long);
  await keep(t, chat, 60);
  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id });
  for (const minutes of [3, 3, 3]) {
    await pass(minutes, t);
    await t.say(fork, "Elsewhere. ".repeat(200));
  }
  await pass(20, t);
  await t.say(chat, "Back.");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(3000);
});

test("a cache is not kept for a chat that was rewound into the middle of its turn", async () => {
  const t = await start();
  t.api.next(bash("echo one"), bash("echo two"));
  const chat = await longChat(t, routed);
  const afterEntry = (await t.messages(chat)).find(({ role }) => role === "tool").id;
  await t.post(`/api/chats/${chat.id}/rewind`, { afterEntry });
  await look(t, chat);
  await pass(6, t);
  expect(refreshes(t)).toEqual([]);
});

test("each refresh counts on its own day", async () => {
  vi.setSystemTime(new Date().setUTCHours(23, 48));
  const t = await start();
  await keep(t, await longChat(t, routed), 60);
  await pass(16, t);
  const { refreshes: line } = await t.get("/api/stats");
  expect(line.count).toBe(3);
  expect((await t.get("/api/budget")).spentTodayUsd).toBeCloseTo(line.costUsd / 3, 4);
});

test("left to itself it spends under half a miss, which counts as wasted and towards the budget", async () => {
  const t = await start();
  const chat = await longChat(t, routed);
  const before = await t.get("/api/budget");
  await look(t, chat);
  await pass(120, t);

  const { refreshes: line } = await t.get("/api/stats");
  expect(line).toMatchObject({ count: refreshes(t).length, savedUsd: 0, wastedUsd: line.costUsd });
  expect(line.count).toBeGreaterThan(1);
  expect(line.costUsd).toBeLessThan(before.spentUsd / 2);
  expect((await t.get("/api/budget")).spentUsd).toBeCloseTo(before.spentUsd + line.costUsd, 8);
  expect((await t.cli(["stats"])).stdout).toMatch(/Keeping the cache warm: \d refreshes for \$/);
  expect(await t.library.cache.refreshDue()).toBe(null);
});

test("a refresh that fails is tried once more, and a request that cannot be met is refused", async () => {
  const t = await start();
  const chat = await longChat(t, routed);
  t.api.use((request) => (isRefresh(request) ? { error: { status: 529 } } : undefined));
  expect((await keep(t, chat, 60)).body.estimatedCostUsd).toBeGreaterThan(0.1);
  await pass(30, t);
  expect([refreshes(t).length, (await t.get("/api/stats")).refreshes.count]).toEqual([2, 0]);
  expect((await t.say(chat, "Still there?")).status).toBe("done");

  expect((await keep(t, chat, 100_000)).status).toBe(400);
  expect((await keep(t, await t.chat(undefined, { model: other }), 5)).body.detail).toContain("no known lifetime");
});

test("OpenAI's cache is renewed once in its 30 minutes, with no reply, also for a Codex that was closed", async () => {
  const t = await installWithCodex({ api: { now: () => Date.now(), script: () => "ok" } });
  const project = await t.project({ driveMode: "batch" });
  const chats = [await longChat(t, codex, project), await longChat(t, "openai/gpt-6.2-sol", project)];
  for (const chat of chats) await look(t, chat);
  await pass(40, t);
  for (const chat of chats) await t.say(chat, "Back.");

  const later = t.api.requests
    .slice(2)
    .map(({ body, cache }) => [body.prompt_cache_options?.prewarm, cache.uncachedBytes < 3000]);
  expect(later).toEqual([true, true, undefined, undefined].map((isPrewarm) => [isPrewarm, true]));
  const { refreshes: line, byReason } = await t.get("/api/stats");
  expect(line).toMatchObject({ count: 2, wastedUsd: 0 });
  expect(byReason.find(({ key }) => key === "cache_refresh").outputTokens).toBe(0);

  // Codex's last request belongs to the branch that a rewind has left.
  await look(t, chats[1], false);
  const [last] = (await t.get(`/api/chats/${chats[0].id}/turns`)).items;
  await t.post(`/api/chats/${chats[0].id}/rewind`, { beforeTurn: last.id });
  await pass(40, t);
  expect((await t.get("/api/stats")).refreshes.count).toBe(2);
});
