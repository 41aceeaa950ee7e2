import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { briefCli } from "../harness/cli.ts";
import { install, other, timesSent } from "../harness/index.ts";
import { connect, holder, overHttp } from "./clients.ts";

test("a client drives a chat, and its turns bear its name", async () => {
  const t = await install();
  const token = await holder(t);
  const { call } = await overHttp(t, token.secret);
  const project = await call("create_project", { path: t.folder(), name: "Orchard" });
  expect((await call("list_projects")).items).toMatchObject([{ name: "Orchard" }]);
  const { id: chatId } = await call("create_chat", { projectId: project.id });

  const message = { chatId, text: "The codeword is kiwi", waitSeconds: 50, idempotencyKey: "once" };
  const first = await call("send_message", message);
  expect(first).toMatchObject({ status: "done", reply: "You said: The codeword is kiwi" });
  expect((await call("send_message", message)).id).toBe(first.id);
  expect((await t.get(`/api/turns/${first.id}`)).startedBy).toEqual({ kind: "token", id: token.id, label: "Robot" });

  const fork = await call("fork_chat", { chatId, text: "And in the fork?" });
  const inFork = await call("get_turn", { turnId: fork.turnId, waitSeconds: 50 });
  expect(inFork.continuity).toMatchObject({ kind: "fork", cause: "This chat was forked from another." });
  expect(timesSent(t.lastRequest, "You said: The codeword is kiwi")).toBe(1);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);

  const newest = await call("read_chat", { chatId: fork.id, limit: 2 });
  const older = await call("read_chat", { chatId: fork.id, cursor: newest.next });
  expect([...older.items, ...newest.items].map(({ role }) => role)).toEqual(["user", "assistant", "user", "assistant"]);
  expect((await call("search", { query: "codeword" })).items[0].snippet).toContain("kiwi");
  const kinds = async (filter) =>
    (await call("search", { query: "codeword", ...filter })).items.map(({ kind }) => kind);
  expect(await kinds({ author: "assistant", program: "throughline" })).toEqual(["reply"]);
  expect([await kinds({ program: "codex" }), await kinds({ file: "untouched.txt" })]).toEqual([[], []]);
  await call("archive_chat", { chatId });
  expect((await call("list_chats")).items.map(({ id }) => id)).toEqual([fork.id]);
});

test("a send that does not wait can be stopped, and a long message is read in parts", async () => {
  const t = await install();
  const { call } = await overHttp(t);
  const { id: chatId } = await t.chat(undefined, { model: other });
  const text = `x${"🍐".repeat(limits.toolMessageChars)}`;
  t.api.next({ stall: "before" });
  const turn = await call("send_message", { chatId, text });
  await expect.poll(() => t.api.requests.length).toBe(1);
  await call("stop_chat", { chatId });
  expect(await call("get_turn", { turnId: turn.id })).toMatchObject({ status: "stopped", origin: "token" });

  const start = (await call("read_chat", { chatId })).items.find(({ role }) => role === "user");
  const rest = await call("read_message", { chatId, messageId: start.id, offset: start.nextOffset });
  expect(start.text.isWellFormed()).toBe(true);
  expect(start.text + rest.text).toBe(text);
});

test("triggers are made, run, paused and deleted", async () => {
  const t = await install({ config: { defaultModel: other } });
  const { call } = await overHttp(t);
  const { id: projectId } = await t.project();
  const trigger = { projectId, name: "Nightly", prompt: "Look around" };
  await expect(call("create_trigger", { ...trigger, cron: "at night" })).rejects.toThrow(/cron/);
  const { id: triggerId } = await call("create_trigger", { ...trigger, cron: "0 3 1 1 *" });
  await call("run_trigger", { triggerId });
  await expect.poll(async () => (await call("list_trigger_runs", { triggerId })).items[0].status).toBe("done");
  expect(t.lastRequest.prompt).toContain("Look around");
  expect(await call("update_trigger", { triggerId, paused: true })).toMatchObject({ paused: true, nextRunAt: null });
  await call("delete_trigger", { triggerId });
  expect((await call("list_triggers", { projectId })).items).toEqual([]);
});

test("tools carry schemas and hints, and a bad argument is refused with its cause", async () => {
  const t = await install();
  const { tools, call } = await overHttp(t);
  const hinted = (hint) => tools.flatMap(({ name, annotations }) => (annotations[hint] ? name : []));
  expect(hinted("readOnlyHint")).toEqual([
    ...["list_projects", "list_chats", "read_chat", "read_message", "search", "get_turn"],
    ...["list_triggers", "list_trigger_runs"],
  ]);
  expect(hinted("destructiveHint")).toEqual(["stop_chat", "archive_chat", "update_trigger", "delete_trigger"]);
  expect(tools.find(({ name }) => name === "send_message").inputSchema.required).toEqual(["chatId", "text"]);

  const { id: chatId } = await t.chat();
  await expect(call("send_message", { chatId, text: " " })).rejects.toThrow(/Must not be blank/);
  await expect(call("send_message", { chatId, text: "Hi", wait: true })).rejects.toThrow(/wait/);
  await expect(call("send_message", { chatId: "nope", text: "Hi" })).rejects.toThrow(/no chat "nope"/);
  await expect(call("create_chat")).rejects.toThrow(/projectId is missing/);
  expect((await t.request("POST", "/mcp", "{", { accept: "application/json, text/event-stream" })).status).toBe(400);
  expect((await t.request("POST", "/mcp", {}, { authorization: "" })).status).toBe(401);
  expect(t.api.requests).toEqual([]);
});

test.each(["inside", "none"])("stdio serves the same tools, with the server %s", async (server) => {
  const t = await install({ server, config: { defaultModel: other } });
  const [command, ...args] = briefCli;
  const stdio = new StdioClientTransport({ command, args: [...args, "mcp"], env: t.env, stderr: "ignore" });
  const { call } = await connect(stdio);
  const { id: projectId } = await call("create_project", { path: t.folder() });
  const { turnId } = await call("create_chat", { projectId, text: "Over a pipe" });
  expect((await call("get_turn", { turnId, waitSeconds: 50 })).reply).toBe("You said: Over a pipe");
});
