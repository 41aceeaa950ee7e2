import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { query } from "@anthropic-ai/claude-agent-sdk/core";
import { expect, test } from "vitest";
import { holder, overHttp } from "./agents/clients.ts";
import { codex, installWithCodex } from "./harness/codex.ts";
import { claude, how, install, other } from "./harness/index.ts";

const openai = "openai/gpt-5";
const opus = "claude/claude-opus-4-5";
const post = (sender, chat, text, headers) => sender.request("POST", `/api/chats/${chat.id}/turns`, { text }, headers);
const menuOf = async (t, chat) => (await t.get(`/api/chats/${chat.id}/commands`)).items.map(({ name }) => name);

test("no built-in command of Claude changes another project: each is in the menu, or is refused", async () => {
  const t = await install();
  const project = await t.project();
  const [chat, bystander] = [await t.chat(project), await t.chat()];
  const robot = await holder(t, { projectIds: [project.id] });
  const options = { cwd: project.path, env: { PATH: t.env.PATH, HOME: t.home, ...t.api.env } };
  const binary = query({ prompt: new PassThrough({ objectMode: true }), options });
  const builtIn = await binary.supportedCommands().finally(() => binary.close());
  const menu = await menuOf(t, chat);

  const others = builtIn.filter(({ name }) => !menu.includes(name));
  const names = others.flatMap(({ name, aliases = [] }) => [name, ...aliases]);
  expect(names).toEqual(expect.arrayContaining(["config", "settings", "output-style", "heapdump", "insights"]));
  for (const text of [...names.map((name) => `/${name}`), " /config", "\n/CONFIG", "/login"]) {
    const { status, body } = await post(robot, chat, `${text} language=Klingon`);
    expect([text, status, body.remedy]).toEqual([text, 400, expect.stringMatching(/\w{4}.*\. If it is no command/)]);
  }
  expect((await t.say(chat, "/cost")).reply).toContain("Estimated cost");

  await t.say(bystander, "Hello");
  expect(JSON.stringify(t.lastRequest.body)).not.toContain("Klingon");
  expect(t.api.requests).toHaveLength(1);
});

test("a user's own commands and prompts that start with a path go on working", async () => {
  const t = await install();
  const files = {
    ".claude/commands/rename.md": "Rename the symbol $ARGUMENTS",
    ".claude/commands/config.md": "Explain the config",
    ".claude/commands/deep.md": "---\nmodel: claude-opus-4-5\n---\nThink hard",
  };
  const project = await t.project({ path: t.folder(files) });
  const [chat, later] = [await t.chat(project), await t.chat(project)];
  for (const [text, sent] of [
    ["/rename foo", "Rename the symbol foo"],
    [" /Config", "Explain the config"],
    ["/etc/hosts is wrong", "/etc/hosts is wrong"],
    ["/tmp is full", "/tmp is full"],
  ]) {
    await t.say(chat, text);
    expect(t.lastRequest.prompt).toBe(sent);
  }

  const deep = await t.say(chat, "/deep");
  expect([t.lastRequest.model, deep.model, deep.continuity.model]).toEqual(["claude-opus-4-5", opus, opus]);
  expect([(await t.say(chat, "Next")).model, t.lastRequest.model]).toEqual([claude, "claude-sonnet-4-5"]);

  // The list still has the user's command, and the binary would now run its own.
  rmSync(join(project.path, ".claude/commands/config.md"));
  const { hash } = await t.post("/api/files?name=note.txt", "A note");
  await t.say(later, "/config language=Klingon");
  await t.say(later, "/config language=Klingon", { files: [{ hash }] });
  expect(t.api.requests.slice(-2).map(({ prompt }) => prompt)).toEqual(Array(2).fill("/config language=Klingon"));
  expect(existsSync(join(t.dataFolder, "claude/settings.json"))).toBe(false);
});

test("/model, /effort and /rename set the chat's settings on every runtime, and no model hears of them", async () => {
  const t = await installWithCodex();
  const project = await t.project({ path: t.folder({ ".claude/commands/ship.md": "Ship" }) });
  for (const [model, word, chosen] of [
    [claude, "OPUS-4-5", opus],
    [codex, "gpt-5.5", "codex/gpt-5.5"],
    [openai, "mini", "openai/gpt-5-mini"],
  ]) {
    const chat = await t.chat(project, { model });
    const before = t.api.requests.length;
    expect(await menuOf(t, chat)).toEqual(expect.arrayContaining(["model", "effort", "rename", "compact"]));
    expect(await t.send(chat, `/model ${word}`)).toMatchObject({
      status: "done",
      reply: `The model is now ${chosen}.`,
    });
    await t.send(chat, " /Effort high");
    await t.send(chat, "/name Ask @sam");
    for (const text of ["/model nobody", "/effort extreme", "/rename", `/rename ${"x".repeat(5000)}`, "/config a=b"])
      expect([text, (await post(t, chat, text)).status]).toEqual([text, 400]);
    expect(await t.get(`/api/chats/${chat.id}`)).toMatchObject({ model: chosen, thinking: "high", title: "Ask @sam" });
    expect(t.api.requests).toHaveLength(before);

    expect(how(await t.say(chat, "Hello"))).toBe("done bootstrap/new_chat");
    expect(t.lastRequest.model).toBe(chosen.split("/")[1]);
    expect(t.lastRequest.text).not.toContain("Ask @sam");
    if (model === claude) continue;
    if (model === openai) expect(await menuOf(t, chat)).toContain("ship");
    for (const name of model === openai ? ["context"] : ["context", "ship"]) {
      expect(await menuOf(t, chat)).not.toContain(name);
      expect((await post(t, chat, `/${name}`)).body.remedy).toContain("Choose a model of claude");
    }
  }
});

test("a chat's command holds once for a key, keeps its place in line, and works from every client", async () => {
  const t = await install();
  const project = await t.project({ model: other });
  const chat = await t.chat(project);
  const titleOf = async () => (await t.get(`/api/chats/${chat.id}`)).title;
  const robot = await holder(t, { projectIds: [project.id] });
  const first = await post(robot, chat, "/rename For @sam", { "idempotency-key": "k" });
  expect(await titleOf()).toBe("For @sam");
  expect(await t.cli(["send", "--chat", chat.id, "/rename Second"])).toMatchObject({
    code: 0,
    stdout: 'The title is now "Second".\n',
  });
  expect((await post(robot, chat, "/rename For @sam", { "idempotency-key": "k" })).body).toEqual(first.body);
  expect((await post(await holder(t, { readOnly: true }), chat, "/rename Reader")).status).toBe(403);
  expect(await titleOf()).toBe("Second");
  await (await overHttp(t)).call("send_message", { chatId: chat.id, text: "/rename Third" });
  expect(await titleOf()).toBe("Third");

  expect((await t.get("/api/stats")).total.turns).toBe(0);

  const [set, asked] = ["/model opus-4-5", "Hello"].map((text) => t.library.stream(chat.id, text).result);
  expect([(await set).reply, (await asked).model]).toEqual([`The model is now ${opus}.`, opus]);
});

test("an edit, a retry and a steer pass the same check as a send", async () => {
  const t = await install();
  const outside = join(t.root, "outside.txt");
  writeFileSync(outside, "OUTSIDE WORDS");
  const files = { ".claude/commands/first.md": "Look at $0", ".claude/commands/show.md": "Show @$0" };
  const project = await t.project({ path: t.folder(files) });
  const chat = await t.chat(project);
  const robot = await holder(t, { projectIds: [project.id] });
  const owners = await t.say(chat, `Read @${outside}`);
  expect(t.lastRequest.text).toContain("OUTSIDE WORDS");

  const retry = (sender, text) => sender.request("POST", `/api/chats/${chat.id}/retry`, { turn: owners.id, text });
  await t.ended((await retry(robot)).body);
  await t.ended((await post(robot, chat, `/first @${outside}`)).body);
  expect(t.lastRequest.prompt).toContain("Look at");
  expect(t.lastRequest.text).not.toContain("OUTSIDE WORDS");
  for (const path of [outside, '"../outside.txt"']) expect((await post(robot, chat, `/show ${path}`)).status).toBe(403);

  t.api.next({ stall: "before" });
  const running = await t.send(chat, "Wait");
  const queued = await t.send(chat, "Then");
  for (const text of ["/config language=Klingon", "/model opus"]) {
    expect((await t.request("PATCH", `/api/turns/${queued.id}`, { text })).status).toBe(400);
    expect((await retry(t, text)).status).toBe(400);
  }
  expect((await t.request("POST", `/api/chats/${chat.id}/turns`, { text: " /config", steer: true })).status).toBe(400);
  expect((await t.get(`/api/turns/${running.id}`)).endedAt).toBeNull();
});

test("@path attaches no file that a deny rule covers, even one that was added to a warm chat", async () => {
  const t = await install();
  const path = t.folder({ ".env": "FIRST SECRET", "late.txt": "SECOND SECRET", "open.txt": "OPEN WORDS" });
  const project = await t.project({ path, denyRules: ["Read(./.env)"] });
  const chat = await t.chat(project);
  await t.say(chat, `Read @.env and @${path}/.env and @open.txt`);
  await t.patch(`/api/projects/${project.id}`, { denyRules: ["Read(./.env)", "Read(./late.txt)"] });
  await t.say(chat, "Read @late.txt");
  expect(t.lastRequest.text).toContain("OPEN WORDS");
  expect(t.lastRequest.text).not.toContain("SECRET");
});
