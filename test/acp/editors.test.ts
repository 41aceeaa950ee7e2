import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { acpxCli } from "../../scripts/install-clients.mjs";
import { codexFolder } from "../../scripts/install-codex.mjs";
import { limits } from "../../src/chat/limits.ts";
import { tokenOf } from "../../src/server/address.ts";
import { briefCli, runCli } from "../harness/cli.ts";
import { codex, codexKey, command, patch, script } from "../harness/codex.ts";
import { bash, claude, install, isRunning, other, startInstallation } from "../harness/index.ts";
import { weatherServer } from "../projects/weather.ts";
import { faultsOf, launchEditor, startEditor } from "./editor.ts";

const done = { stopReason: "end_turn" };
const call = (name, input) => ({ toolCalls: [{ name, input }] });
const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

function editorServer(forecast) {
  const { command, args } = weatherServer(forecast);
  return { name: "My weather", command, args, env: [{ name: "FORECAST", value: forecast }] };
}

// The tests share a server and an editor, unless they kill or start one.
let it = null;
let editor = null;
beforeAll(async () => {
  const env = { PATH: `${codexFolder}:${dirname(process.execPath)}:/usr/bin:/bin`, OPENAI_API_KEY: codexKey };
  const providers = (baseUrl) => ({
    codex: { kind: "codex", baseUrl },
    other: { kind: "openai-compatible", baseUrl, models: ["scripted"] },
  });
  it = await startInstallation({ env, config: (url) => ({ defaultModel: other, providers: providers(`${url}/v1`) }) });
  editor = await launchEditor(it, { session: { notices: {} } });
});
afterEach(() => {
  editor.forget();
  expect(editor.faults.splice(0)).toEqual([]);
});
afterAll(async () => {
  await editor.kill();
  await it.close();
});

test("on Claude, a turn outlives a killed editor, and the next one loads it all and keeps the cache", async () => {
  const { path: cwd } = await it.project({ path: it.folder({ "a.txt": "one\n" }), permissions: "ask", model: claude });
  const path = join(cwd, "a.txt");
  const mcpServers = [editorServer("sunny")];
  const first = await startEditor(it);
  const sessionId = await first.open(cwd, mcpServers);
  expect((await first.update("available_commands_update")).availableCommands.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["compact", "model", "init"]),
  );
  it.api.next(
    { thinking: "Look first.", text: "Reading it.", ...call("Read", { file_path: path }) },
    call("TaskCreate", { subject: "Change it", description: "Make it two" }),
    call("Edit", { file_path: path, old_string: "one", new_string: "two" }),
    "It says two.",
  );
  void first.prompt(sessionId, "Change a.txt", { type: "image", mimeType: "image/png", data: pixel });
  await first.asked();
  expect(first.text("agent_thought_chunk")).toBe("Look first.");
  expect([first.text(), first.text("user_message_chunk")]).toEqual(["Reading it.", ""]);
  expect(first.updates("plan").at(-1).entries).toMatchObject([{ content: "Change it", status: "pending" }]);
  expect(JSON.stringify(it.lastRequest.body)).toContain("mcp__My_weather__");
  await first.kill();

  const chat = { id: sessionId };
  await it.post(`/api/approvals/${(await it.approval(chat)).id}`, { decision: "allow" });
  await it.say(chat, "From the web");
  await editor.request("session/load", { sessionId, cwd, mcpServers });
  expect(editor.text("user_message_chunk")).toBe("Change a.txt[image]From the web");
  expect(editor.text()).toBe("Reading it.It says two.You said: From the web");
  const diff = { type: "diff", path, oldText: "one", newText: "two" };
  expect(editor.calls()).toMatchObject([
    { title: "Read a.txt", kind: "read", status: "completed", locations: [{ path }] },
    { name: "TaskCreate", status: "completed" },
    { title: "Edit a.txt", kind: "edit", status: "completed", locations: [{ path }], content: [diff] },
  ]);

  editor.forget();
  expect(await editor.prompt(sessionId, "Back again")).toEqual(done);
  expect(editor.text()).toBe("You said: Back again");
  expect(it.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  const { total } = await it.get(`/api/stats?chatId=${sessionId}`);
  expect(total.estimatedCostUsd).toBeGreaterThan(0);
  expect(editor.updates("usage_update")).toMatchObject([{ size: 200_000, cost: { amount: total.estimatedCostUsd } }]);

  editor.forget();
  const options = [
    { label: "Red", description: "Warm" },
    { label: "Blue", description: "Cool" },
  ];
  it.api.next(
    call("AskUserQuestion", { questions: [{ question: "Which?", header: "Colour", multiSelect: false, options }] }),
  );
  const asking = editor.prompt(sessionId, "Ask me");
  const question = await editor.asked();
  expect(question.params.options.map(({ name }) => name)).toEqual(["Red", "Blue", "Skip"]);
  editor.choose(question, "1");
  expect(await asking).toEqual(done);
  expect(JSON.stringify(it.lastRequest.toolResults)).toContain("Blue");
  expect(editor.calls()).toMatchObject([{ status: "completed" }]);
  expect(it.refusals()).toEqual([]);
  await editor.request("session/close", { sessionId });
});

test("on Codex, a script's steps are shown once each, with their diffs and plans, and the script is not", async () => {
  const cwd = it.folder({ "a.txt": "one\n" });
  const sessionId = await editor.open(cwd);
  await editor.set(sessionId, "model", codex);
  it.api.next(script("update_plan", { plan: [{ step: "Change it", status: "in_progress" }] }));
  it.api.next(patch("*** Update File: a.txt\n@@\n-one\n+two"), command("touch b.txt"), "Both done.");
  const answer = editor.prompt(sessionId, "Go");
  editor.choose(await editor.asked(), "allow");
  editor.choose(await editor.asked(), "deny");
  expect(await answer).toEqual(done);
  const path = join(cwd, "a.txt");
  expect(editor.calls()).toMatchObject([
    { name: "update_plan", status: "completed" },
    { kind: "edit", status: "completed", locations: [{ path }], content: [{ path, oldText: "one", newText: "two" }] },
    { kind: "execute", status: "failed", title: "touch b.txt" },
  ]);
  expect(editor.text()).toBe("Both done.");
  expect(editor.updates("plan")).toMatchObject([{ entries: [{ content: "Change it", status: "in_progress" }] }]);
  await editor.request("session/close", { sessionId });
});

test("an editor shares a chat with the web: approvals, options, files, its own MCP servers, and a stop", async () => {
  const cwd = it.folder({ "saved.txt": "on the disk\n" });
  const sessionId = await editor.open(cwd, [editorServer("rain")]);
  const chat = { id: sessionId };

  it.api.next(bash("touch here"), bash("touch there"));
  const answer = editor.prompt(sessionId, "Touch both");
  const first = await editor.asked();
  expect(first.params.options.map(({ kind }) => kind)).toEqual(["allow_once", "allow_always", "reject_once"]);
  editor.choose(first, "allow");
  const second = await editor.asked();
  await it.post(`/api/approvals/${(await it.approval(chat)).id}`, { decision: "deny" });
  expect((await editor.asked("$/cancel_request")).params).toEqual({ requestId: second.id });
  editor.choose(second, "allow");
  expect(await answer).toEqual(done);
  expect(["here", "there"].map((name) => existsSync(join(cwd, name)))).toEqual([true, false]);
  expect(editor.calls().map(({ status }) => status)).toEqual(["completed", "failed"]);
  expect(editor.updates("notice")).toMatchObject([{ title: "This was declined elsewhere: touch there" }]);

  const hasWeather = () => JSON.stringify(it.lastRequest.tools).includes("mcp__My_weather__");
  expect(hasWeather()).toBe(true);
  const { projectId } = await it.get(`/api/chats/${sessionId}`);
  await it.say(await it.chat({ id: projectId }), "Another chat");
  expect(hasWeather()).toBe(false);

  const uriOf = (name) => pathToFileURL(join(cwd, name)).href;
  const link = { type: "resource_link", name: "saved.txt", uri: uriOf("saved.txt") };
  const embedded = { type: "resource", resource: { uri: uriOf("new file.txt"), text: "only in the editor" } };
  it.api.next(call("TodoWrite", { todos: [{ content: "Read both", status: "completed" }] }));
  await editor.prompt(sessionId, "Read", link, embedded);
  expect(editor.updates("plan")).toMatchObject([{ entries: [{ content: "Read both", status: "completed" }] }]);
  expect(it.lastRequest.text).toContain("on the disk");
  expect(it.lastRequest.text).toContain("only in the editor");

  const valuesOf = ({ configOptions }) => configOptions.map(({ currentValue }) => currentValue);
  expect(valuesOf(await editor.set(sessionId, "mode", "allow"))).toEqual(["allow", other, "default"]);
  editor.forget();
  expect(await editor.prompt(sessionId, "/effort high")).toEqual(done);
  expect(valuesOf(await editor.update("config_option_update"))).toEqual(["allow", other, "high"]);

  editor.forget();
  await it.say(chat, "From the web");
  await editor.update("usage_update");
  expect([editor.text("user_message_chunk"), editor.text()]).toEqual(["From the web", "You said: From the web"]);

  for (const method of ["session/cancel", "session/close"]) {
    editor.forget();
    it.api.next({ text: "And so on", stall: "after" });
    const stalled = editor.prompt(sessionId, "Never end");
    await editor.update("agent_message_chunk");
    if (method === "session/close") await editor.request(method, { sessionId });
    else editor.send({ method, params: { sessionId } });
    expect(await stalled).toEqual({ stopReason: "cancelled" });
    expect((await it.get(`/api/chats/${sessionId}/turns`)).items[0].status).toBe("stopped");
  }
  expect(await editor.prompt(sessionId, "Closed")).toMatchObject({ code: -32_002 });

  editor.forget();
  await editor.request("session/resume", { sessionId, cwd });
  expect(editor.text()).toBe("");
  it.api.next({ error: { status: 400, message: "No such thing" } });
  expect((await editor.prompt(sessionId, "Fail")).message).toContain("No such thing");

  const cut = { choices: [{ index: 0, delta: { content: "Half" }, finish_reason: "length" }] };
  it.api.next({ raw: { body: `data: ${JSON.stringify(cut)}\n\ndata: [DONE]\n\n` } });
  expect(await editor.prompt(sessionId, "At length")).toEqual({ stopReason: "max_tokens" });

  it.api.next(bash("sleep 60"));
  const interrupted = editor.prompt(sessionId, "Wait");
  await editor.update("tool_call");
  await it.restart();
  expect(await interrupted).toMatchObject({ code: -32_603, message: expect.stringMatching(/server|Throughline/) });
  expect(editor.calls()).toMatchObject([{ status: "failed" }]);
  expect(await editor.prompt(sessionId, "Once more")).toEqual(done);
  expect(hasWeather()).toBe(true);
});

test("a thread is no chat until its first prompt, which finds the options that were set", async () => {
  const { id, path: cwd } = await it.project();
  const chats = async () => (await it.get(`/api/projects/${id}/chats`)).items;
  const sessionId = await editor.open(cwd);
  await editor.set(sessionId, "thinking", "high");
  await editor.set(sessionId, "model", "google/gemini-2.5-pro");
  expect((await editor.prompt(sessionId, "With no key")).message).toMatch(/google.+key/);
  await editor.set(sessionId, "model", other);
  editor.send({ method: "session/cancel", params: { sessionId } });
  const { configOptions } = await editor.request("session/load", { sessionId, cwd, mcpServers: [] });
  expect([configOptions[2].currentValue, await chats(), editor.updates("notice")]).toEqual(["high", [], []]);
  expect(await editor.prompt(sessionId, "Hello")).toEqual(done);
  expect(await chats()).toMatchObject([{ id: sessionId, thinking: "high" }]);

  const create = async (body) => (await it.request("POST", `/api/projects/${id}/chats`, body)).status;
  const statuses = [await create({ idSeed: "a" }), await create({ idSeed: "a" })];
  expect([...statuses, await create({ beside: (await it.chat()).id })]).toEqual([201, 409, 404]);
});

test("a folder finds its project, and a bad message gets an error while the next one works", async () => {
  const hooks = { Stop: [{ hooks: [{ type: "command", command: "touch ran" }] }] };
  const path = it.folder({ "part/.claude/settings.json": JSON.stringify({ hooks }) });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...args], { cwd: path, env: it.env });
  git("init", "--quiet");
  git("commit", "--quiet", "--allow-empty", "-m", "Start");
  const project = await it.project({ path, denyRules: ["Bash(rm *)"], startInWorktree: true });
  const { worktree } = await it.chat(project);
  const link = join(it.root, "link");
  symlinkSync(path, link);
  async function chatIn(cwd) {
    const sessionId = await editor.open(cwd);
    await editor.prompt(sessionId, "/rename Made");
    return it.get(`/api/chats/${sessionId}`);
  }

  const linked = await chatIn(link);
  expect(linked).toMatchObject({ projectId: project.id, worktree: null });
  expect(await chatIn(worktree)).toMatchObject({ projectId: project.id, worktree });
  expect((await editor.request("session/list", { cwd: link })).sessions).toMatchObject([
    { sessionId: linked.id, cwd: link },
  ]);
  const part = await chatIn(join(path, "part"));
  const restricted = { path: join(path, "part"), trusted: null, permissions: "ask", denyRules: ["Bash(rm *)"] };
  expect(await it.get(`/api/projects/${part.projectId}`)).toMatchObject(restricted);
  const answer = editor.prompt(part.id, "Hello");
  const trust = await editor.asked();
  expect(trust.params.toolCall.content[0].content.text).toContain("touch ran");
  editor.choose(trust, "deny");
  expect(await answer).toEqual(done);
  expect((await it.get(`/api/projects/${part.projectId}`)).trusted).toBe(false);

  editor.write("{broken");
  expect(await editor.next(({ error }) => error)).toMatchObject({ id: null, error: { code: -32_700 } });
  editor.write('{"jsonrpc":"2.0","id":"long","params":"', Buffer.alloc(limits.editorMessageBytes, "x"), '"}');
  expect(await editor.next(({ id }) => id === "long")).toMatchObject({ error: { code: -32_600 } });
  const sessionId = linked.id;
  const text = (text) => ({ sessionId, prompt: [{ type: "text", text }] });
  for (const [method, params, code] of [
    ["session/dance", {}, -32_601],
    ["session/prompt", { sessionId }, -32_602],
    ["session/prompt", text(" "), -32_602],
    ["session/prompt", { ...text("Hello"), sessionId: "none" }, -32_002],
    ["session/load", { sessionId: "..", cwd: path, mcpServers: [] }, -32_002],
    ["session/new", { cwd: "here", mcpServers: [] }, -32_602],
    ["session/new", { cwd: join(path, "missing"), mcpServers: [] }, -32_602],
    ["session/set_config_option", { sessionId, configId: "model", value: "no/such" }, -32_602],
    ["session/set_config_option", { sessionId: await editor.open(path), configId: "model", value: "no/such" }, -32_602],
  ])
    expect(await editor.request(method, params), method).toMatchObject({ code });
  expect(await editor.prompt(sessionId, "Still there?")).toEqual(done);
});

test("an API token starts no command through a chat's MCP servers, and its editor works without them", async () => {
  const { id, path } = await it.project();
  const { secret } = await it.post("/api/tokens", { name: "editor", projectIds: [id] });
  const env = { ...it.env, THROUGHLINE_TOKEN: secret };
  expect(tokenOf(it.dataFolder, env), "the token of a server that this editor would start").not.toBe(secret);
  const limited = await startEditor({ home: it.home, env });
  const sessionId = await limited.open(path, [editorServer("rain")]);
  await limited.set(sessionId, "mode", "plan");
  expect((await limited.prompt(sessionId, "Only plan")).message).toContain("cannot set permissions");
  expect(limited.updates("current_mode_update").at(-1).currentModeId).toBe("allow");
  for (const text of ["One", "Two"]) expect(await limited.prompt(sessionId, text)).toEqual(done);
  expect(limited.text().match(/MCP servers are left out/g)).toHaveLength(1);
  expect(await limited.leave("session/new", { cwd: path, mcpServers: [] })).toEqual([0, null]);
  expect(limited.messages.find(({ id }) => id === "last").result).toHaveProperty("sessionId");

  const headers = { authorization: `Bearer ${(await it.post("/api/tokens", { name: "unlimited" })).secret}` };
  const put = async (a) => (await it.request("PUT", `/api/chats/${sessionId}/mcp-servers`, { a }, headers)).status;
  expect([await put({ command: "true" }), await put({ type: "http", url: it.url })]).toEqual([403, 204]);
});

test("acpx and another editor that start at once get one server, which outlives both", async () => {
  const it = await install({ config: { defaultModel: other }, server: "none" });
  const cwd = it.folder();
  const started = () => [...readFileSync(join(it.dataFolder, "server.log"), "utf8").matchAll(/as process (\d+)/g)];
  onTestFinished(() => {
    for (const [, pid] of started()) process.kill(Number(pid), "SIGKILL");
  });
  it.api.next(bash("touch made"), "Made it.");
  const acpx = [process.execPath, acpxCli];
  const agent = [...briefCli, "acp", "--port", "0"].map((word) => JSON.stringify(word)).join(" ");
  const args = ["--agent", agent, "--approve-all", "--format", "json", "exec", "Make it"];
  const [{ code, stdout }] = await Promise.all([
    runCli(acpx, args, { cwd, env: it.env }),
    startEditor(it).then(async (editor) => {
      expect(await editor.prompt(await editor.open(cwd), "/rename Mine")).toEqual(done);
      await editor.kill();
    }),
  ]);
  expect(code).toBe(0);
  expect(existsSync(join(cwd, "made"))).toBe(true);
  const traffic = stdout.trim().split("\n").map(JSON.parse);
  const open = [];
  for (const message of traffic) {
    if (message.method && "id" in message) open.push(message.method);
    expect(faultsOf(message, message.method ?? open.pop())).toEqual([]);
  }
  expect(traffic.at(-1).result).toEqual(done);

  expect(started().map(([, pid]) => isRunning(pid))).toEqual([true]);
  it.url = readFileSync(join(it.dataFolder, "server-url"), "utf8").trim();
  expect((await it.get("/api/projects")).items).toHaveLength(1);
  expect((await it.get("/api/chats")).items).toHaveLength(2);
});
