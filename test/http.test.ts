import { once } from "node:events";
import { rmSync } from "node:fs";
import { request } from "node:http";
import { expect, test } from "vitest";
import WebSocket from "ws";
import { bash, install, other } from "./harness/index.ts";

test("bad input is refused with its cause and a remedy, and stores nothing", async () => {
  const t = await install();
  const project = await t.project();
  const chat = await t.chat(project);
  const turns = `/api/chats/${chat.id}/turns`;
  const cases = [
    ["POST", turns, undefined, 400, /text/],
    ["POST", turns, "{", 400, /not valid JSON/],
    ["POST", turns, "[]", 400, /object/],
    ["POST", turns, { text: " \n" }, 400, /text: Must not be blank/],
    ["POST", turns, { text: 1 }, 400, /text/],
    ["POST", turns, { text: "Hi", modle: other }, 400, /modle/],
    ["POST", turns, { text: "Hi", model: "claude/nope" }, 400, /no model "claude\/nope"/],
    ["POST", turns, { text: "Hi", model: "nope" }, 400, /no model/],
    ["POST", "/api/chats/nope/turns", { text: "Hi" }, 404, /no chat "nope"/],
    ["POST", "/api/projects/nope/chats", {}, 404, /no project/],
    ["GET", "/api/projects/nope/chats", undefined, 404, /no project/],
    ["POST", `/api/projects/${project.id}/chats`, { model: "other/nope" }, 400, /no model/],
    ["PATCH", `/api/chats/${chat.id}`, { account: "nope" }, 404, /no account/],
    ["PATCH", `/api/chats/${chat.id}`, { title: " " }, 400, /title/],
    ["POST", "/api/projects", { name: "x", path: `${t.root}/absent` }, 400, /absent does not exist/],
    ["POST", "/api/projects", { name: "x", path: `${t.dataFolder}/config.json` }, 400, /not a folder/],
    ["POST", "/api/projects", { name: "x", path: "relative" }, 400, /relative/],
    ["POST", "/api/projects", { name: "x", path: "/a\0b" }, 400, /cannot be opened/],
    ["POST", "/api/projects", { path: t.home, driveMode: "fast" }, 400, /driveMode/],
    ["GET", "/api/chats?limit=201", undefined, 400, /limit/],
    ["GET", "/api/chats?cursor=nope", undefined, 400, /cursor/],
    ["GET", "/api/turns/nope", undefined, 404, /no turn/],
    ["GET", "/api/chats/nope/events", undefined, 404, /no chat/],
    ["GET", "/api/stats?since=yesterday", undefined, 400, /since/],
    ["PUT", "/api/projects", undefined, 404, /no route/],
  ];
  for (const [method, path, body, status, detail] of cases) {
    const answer = await t.request(method, path, body);
    expect([path, answer.status, answer.body]).toMatchObject([
      path,
      status,
      { status, detail: expect.stringMatching(detail), remedy: expect.stringMatching(/\w/) },
    ]);
  }
  expect([(await t.get("/api/chats")).items, (await t.get("/api/projects")).items, (await t.get(turns)).items]).toEqual(
    [[chat], [project], []],
  );
});

test("a body is read as JSON whatever its header says, and a huge one is refused unread", async () => {
  const t = await install();
  const project = await t.post("/api/projects", { path: "~" }, { "content-type": "application/x-www-form-urlencoded" });
  expect(project).toMatchObject({ name: "home", path: t.home, permissions: "ask", driveMode: "session" });
  expect((await t.request("POST", `/api/projects/${project.id}/chats`)).status).toBe(201);

  const headers = { authorization: `Bearer ${t.token}`, "content-length": 40 * 2 ** 20 };
  const upload = request(`${t.url}/api/projects`, { method: "POST", headers }).on("error", () => {});
  upload.write("{");
  expect((await once(upload, "response"))[0].statusCode).toBe(413);
  upload.destroy();
});

test("a turn whose folder has gone fails with that cause, and keeps its prompt for a retry", async () => {
  const t = await install();
  const project = await t.project({ model: other });
  const chat = await t.chat(project);
  rmSync(project.path, { recursive: true });
  const turn = await t.say(chat, "Hello");
  expect(turn).toMatchObject({
    status: "failed",
    error: { detail: expect.stringContaining("does not exist") },
    continuity: { attempts: 0 },
  });
  t.folder({}, project.path);
  expect((await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: turn.id }))).reply).toBe("You said: Hello");
});

test("lists and messages page without a gap or a repeat", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  for (let count = 0; count < 4; count++) await Promise.all([t.chat(), t.say(chat, `Turn ${count}`)]);
  for (const path of [
    "/api/projects",
    "/api/chats",
    "/api/models",
    `/api/chats/${chat.id}/turns`,
    `/api/chats/${chat.id}/messages`,
  ]) {
    const pages = [await t.get(`${path}?limit=3`)];
    while (pages.at(-1).next) pages.push(await t.get(`${path}?limit=3&cursor=${pages.at(-1).next}`));
    if (path.endsWith("messages")) pages.reverse();
    expect(pages.length).toBeGreaterThan(1);
    expect(pages.flatMap(({ items }) => items)).toEqual((await t.get(`${path}?limit=200`)).items);
  }
});

test("events resume exactly from any id, also after a restart", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  const path = `/api/chats/${chat.id}/events`;
  const live = await t.follow(path);
  t.api.next({ thinking: "Hm.", text: "Looking.", ...bash("true") });
  await t.say(chat, "Go");
  const { lastEventId } = await t.get(`/api/chats/${chat.id}`);
  await expect.poll(() => live.seen.at(-1).id).toBe(lastEventId);
  const stored = live.seen.filter(({ id }) => id);
  expect(stored.map(({ sseId }) => Number(sseId))).toEqual(
    Array.from({ length: lastEventId }, (_, index) => index + 1),
  );
  expect(live.seen.filter(({ type }) => type === "delta").map(({ kind, text }) => `${kind} ${text}`)).toEqual([
    "thinking Hm.",
    "text Looking.",
    "text Done.",
  ]);

  await t.restart();
  for (let from = 0; from < lastEventId; from++) {
    const resumed = await t.follow(path, { "last-event-id": String(from) });
    await expect.poll(() => resumed.seen).toEqual(stored.slice(from));
    resumed.close();
  }
});

test("a client that joins in mid-reply gets the text so far, over SSE or a WebSocket", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  const path = `/api/chats/${chat.id}/events`;
  const early = await t.follow(path);
  t.api.next({ text: "One two three", stall: "after" });
  await t.send(chat, "Count");
  await expect.poll(early.text).toBe("One two three");

  await expect.poll((await t.follow(path)).text).toBe("One two three");
  const seen = [];
  const socket = new WebSocket(`${t.url}${path}?after=2`, { headers: { authorization: `Bearer ${t.token}` } });
  socket.on("message", (data) => seen.push(JSON.parse(data))).on("error", () => {});
  await expect.poll(() => seen.at(-1)).toMatchObject({ type: "delta", offset: 0, text: "One two three" });
  expect(seen[0].id).toBe(3);
  expect(String(await once(new WebSocket(t.url + path), "error"))).toContain("401");
});

test("the list feed tells of each project, and of a chat's status and unread mark", async () => {
  const t = await install();
  const feed = await t.follow("/api/events");
  const chat = await t.chat(await t.project({ permissions: "ask" }), { model: other });
  t.api.next(bash("touch file"));
  await t.send(chat, "Go");
  await expect.poll(() => feed.seen.at(-1).chat).toMatchObject({ status: "waiting", title: "Go", unread: false });
  await t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "allow" });
  await expect.poll(() => feed.seen.at(-1).chat).toMatchObject({ status: "idle", unread: true });
  expect(feed.seen[0].project.id).toBe(chat.projectId);
});

test("folders can be browsed, and a project's files found by part of their path", async () => {
  const t = await install();
  const files = {
    ".gitignore": "out",
    "out/turn.js": "",
    "src/return.ts": "",
    "src/deep/turn.ts": "",
    "turns/a.md": "",
  };
  const { id, path } = await t.project({ path: t.folder(files) });
  expect((await t.get(`/api/projects/${id}/paths?q=TURN`)).items).toEqual([
    "src/deep/turn.ts",
    "src/return.ts",
    "turns/a.md",
  ]);
  const listing = await t.get(`/api/folders?path=${encodeURIComponent(path)}`);
  expect([listing.parent, listing.folders.map(({ name }) => name)]).toEqual([t.root, ["out", "src", "turns"]]);
});
