import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scopes } from "../../src/server/scopes.ts";
import { addTrigger, leapDay, runNow } from "../automation/steps.ts";
import { install, other, startInstallation, timesSent } from "../harness/index.ts";
import { holder, overHttp } from "./clients.ts";

/** Two projects with one of everything, and a token for the first. */
async function twoProjects(start = install) {
  const t = await start({ config: { defaultModel: other } });
  const fill = async (word) => {
    const mcpServers = { docs: { command: "true", env: { KEY: "key-of-a-server" } } };
    const project = await t.project({ name: word, mcpServers, path: t.folder({ "note.txt": word }) });
    const chat = await t.chat(project);
    const file = await t.post("/api/files?name=a.txt", `attached ${word}`);
    const turn = await t.say(chat, `fruit ${word}`, { files: [{ hash: file.hash }] });
    const trigger = await t.post(`/api/projects/${project.id}/triggers`, { name: word, prompt: word, webhook: true });
    return { projects: project, chats: chat, turns: turn, triggers: trigger, files: { id: file.hash } };
  };
  const [mine, theirs] = [await fill("kiwi"), await fill("quince")];
  return { t, mine, theirs, token: await holder(t, { projectIds: [mine.projects.id] }) };
}

async function routesOf(t) {
  const { paths } = await t.get("/api/openapi.json");
  return Object.entries(paths).flatMap(([path, methods]) => Object.keys(methods).map((it) => [it.toUpperCase(), path]));
}

const aimedAt = (things, path) => path.replace(/\{\w+\}/g, things[path.split("/")[2]]?.id ?? "any");

test("a token is shown once, stored as a hash, and dead with its streams once revoked", async () => {
  const t = await install({ database: "sqlite" });
  const token = await holder(t);
  const stream = await fetch(`${t.url}/api/events`, { headers: { authorization: `Bearer ${token.secret}` } });
  const { items } = await t.get("/api/tokens");
  expect(items).toMatchObject([{ name: "Robot", usedAt: expect.any(String) }]);
  const databases = readdirSync(t.dataFolder).filter((name) => /\.(db|sqlite)/.test(name));
  const stored = databases.map((name) => readFileSync(join(t.dataFolder, name), "latin1")).join();
  expect(stored).toContain("Robot");
  expect(stored + JSON.stringify([items, t.logs])).not.toContain(token.secret);
  expect((await token.request("POST", "/api/tokens", { name: "Heir" })).status).toBe(403);
  expect((await t.request("POST", "/sign-in", { token: token.secret })).status).toBe(401);
  expect((await t.request("POST", "/api/tokens", { name: "Lost", projectIds: ["nope"] })).status).toBe(404);

  await t.delete(`/api/tokens/${token.id}`);
  await stream.text();
  expect((await token.request("GET", "/api/projects")).status).toBe(401);
  await expect(overHttp(t, token.secret)).rejects.toThrow(/token is missing or wrong/);
});

describe("with two projects that stay as they are", () => {
  let shared = null;
  beforeAll(async () => {
    shared = await twoProjects(startInstallation);
  });
  afterAll(() => shared.t.close());

  test("no route shows another project to a token, or lets it touch one", async () => {
    const { t, theirs, token } = shared;
    const routes = await routesOf(t);
    const answered = [];
    for (const [method, path] of routes.filter(([, path]) => path !== "/api/events")) {
      const query = "?q=fruit&path=note.txt&cron=0+0+*+*+*";
      const { status, body } = await token.request(
        method,
        aimedAt(theirs, path) + query,
        method === "GET" ? undefined : "{}",
      );
      expect(JSON.stringify(body), `${method} ${path}`).not.toMatch(/quince|key-of-a-server/);
      expect(status).toBeLessThan(500);
      if (status !== 403 && status !== 404) answered.push(`${method} ${path}`);
    }
    expect(answered.sort()).toEqual(
      [
        ...["GET /api/chats", "GET /api/models", "GET /api/projects", "GET /api/schedule", "GET /api/search"],
        ...["GET /api/search/programs", "GET /api/status", "POST /api/files"],
        ...["GET /api/conversations/chat", "GET /api/conversations/models"],
        ...["close", "record", "resume", "stop", "stream"].map((name) => `POST /api/conversations/${name}`),
      ].sort(),
    );
    const named = routes.map(([method, path]) => `${method} ${path.replace(/\{(\w+)\}/g, ":$1")}`);
    expect(Object.keys(scopes).filter((route) => !named.includes(route))).toEqual(["GET /api/openapi.json"]);
  });

  test("no route shows a secret or another project along with a token's own", async () => {
    const { t, mine, theirs, token } = shared;
    const hidden = new RegExp(`quince|key-of-a-server|whsec_|${theirs.projects.id}|${theirs.chats.id}`);
    const query = `?q=fruit&path=note.txt&format=json&projectId=${mine.projects.id}&chatId=${mine.chats.id}`;
    const bodies = [];
    for (const [method, path] of await routesOf(t)) {
      if (method !== "GET" || path.endsWith("/events")) continue;
      bodies.push(JSON.stringify((await token.request(method, aimedAt(mine, path) + query)).body));
      expect(bodies.at(-1), path).not.toMatch(hidden);
    }
    expect(bodies.filter((body) => body.includes("kiwi")).length).toBeGreaterThan(10);
  });

  test("over MCP, too, a token sees only its own project", async () => {
    const { t, mine, theirs, token } = shared;
    const { tools, call } = await overHttp(t, token.secret);
    const ids = {
      chatId: theirs.chats.id,
      turnId: theirs.turns.id,
      triggerId: theirs.triggers.id,
      projectId: theirs.projects.id,
    };
    const rest = { text: "Hi", query: "fruit", messageId: "any", name: "Mine", prompt: "Hi", webhook: true };
    for (const { name, inputSchema } of tools.filter(({ name }) => name !== "list_projects")) {
      const input = Object.entries({ ...ids, ...rest }).filter(([key]) => key in inputSchema.properties);
      await expect(call(name, Object.fromEntries(input)), name).rejects.toThrow(
        /^There is no (chat|turn|trigger|project)/,
      );
    }
    const seen = JSON.stringify([
      await call("list_projects"),
      await call("list_chats"),
      await call("search", { query: "fruit" }),
    ]);
    expect(seen).toContain("kiwi");
    expect(seen).not.toContain("quince");
    expect((await call("create_chat")).projectId).toBe(mine.projects.id);
    await expect(call("create_chat", { permissions: "allow" })).rejects.toThrow(/cannot set permissions/);
  });

  test("a read-only token reads, and changes nothing", async () => {
    const { t, theirs } = shared;
    const token = await holder(t, { readOnly: true });
    for (const [method, path] of (await routesOf(t)).filter(([method]) => method !== "GET")) {
      expect((await token.request(method, aimedAt(theirs, path), "{}")).status, `${method} ${path}`).toBe(403);
    }
    expect((await token.get(`/api/projects/${theirs.projects.id}`)).mcpServers).toEqual({});
    const { tools, call } = await overHttp(t, token.secret);
    expect(tools.filter(({ annotations }) => !annotations.readOnlyHint)).toEqual([]);
    expect(JSON.stringify(await call("read_chat", { chatId: theirs.chats.id }))).toContain("fruit quince");
    await expect(call("send_message", { chatId: theirs.chats.id, text: "Hi" })).rejects.toThrow(/not found/);
  });
});

test("a token works in its own project, and finds no way from there to another", async () => {
  const { t, mine, theirs, token } = await twoProjects();
  const lists = await token.follow("/api/events");
  await t.patch(`/api/chats/${theirs.chats.id}`, { starred: true });
  const turn = await token.post(`/api/chats/${mine.chats.id}/turns`, { text: "Hello" });
  expect(await token.get(`/api/turns/${turn.id}?wait=50`)).toMatchObject({ status: "done", origin: "token" });
  await expect.poll(() => lists.seen.length).toBeGreaterThan(0);
  expect(JSON.stringify(lists.seen)).not.toContain(theirs.chats.id);
  expect((await token.get("/api/search?q=fruit")).items.length).toBeGreaterThan(0);
  expect(await token.get(`/api/files/${mine.files.id}`)).toBe("attached kiwi");

  const { next } = await t.get(`/api/chats/${theirs.chats.id}/messages?limit=1`);
  const statusOf = async (...request) => (await token.request(...request)).status;
  expect(await statusOf("GET", `/api/chats/${mine.chats.id}/messages?cursor=${next}`)).toBe(400);
  expect(await statusOf("GET", `/api/projects/${mine.projects.id}/files?chatId=${theirs.chats.id}`)).toBe(404);
  expect(await statusOf("GET", `/api/search?q=fruit&projectId=${theirs.projects.id}`)).toBe(404);
  expect(await statusOf("GET", `/api/approvals?chatId=${theirs.chats.id}`)).toBe(404);
  expect(await statusOf("PATCH", `/api/chats/${mine.chats.id}`, { permissions: "allow" })).toBe(403);
  expect(await statusOf("PATCH", `/api/projects/${mine.projects.id}`, { path: t.home })).toBe(403);
  expect(await statusOf("PATCH", `/api/chats/${mine.chats.id}`, { title: "Mine" })).toBe(200);

  const headers = { authorization: `Bearer ${token.secret}` };
  const stream = await fetch(`${t.url}/api/chats/${mine.chats.id}/events`, { headers });
  await t.post(`/api/chats/${mine.chats.id}/move`, { projectId: theirs.projects.id });
  expect(await stream.text()).not.toContain(theirs.projects.id);
});

test("a token attaches only files that it uploaded or can see", async () => {
  const { t, mine, theirs, token } = await twoProjects();
  const attach = ({ id: hash }) => token.post(`/api/chats/${mine.chats.id}/turns`, { text: "Look", files: [{ hash }] });
  await expect(attach(theirs.files)).rejects.toThrow(/404 .*no such file/);
  const { hash } = await token.post("/api/files", "attached fig");
  await t.restart();
  for (const file of [mine.files, { id: hash }]) await t.ended(await attach(file));
  expect(t.lastRequest.text).toContain("attached fig");
  expect(t.lastRequest.text).not.toContain("quince");
  await t.delete(`/api/tokens/${token.id}`);
});

test("no prompt of a limited token makes Claude attach a file, as the owner's does", async () => {
  const t = await install();
  const text = `Read @${t.folder({ "secret.txt": "quince" })}/secret.txt`;
  const project = await t.project({ permissions: "ask" });
  const chat = await t.chat(project);
  const token = await holder(t, { projectIds: [project.id] });
  const { call } = await overHttp(t, token.secret);

  const first = await t.ended(await token.post(`/api/chats/${chat.id}/turns`, { text }));
  await t.ended(await token.post(`/api/chats/${chat.id}/retry`, { turn: first.id, text }));
  await call("send_message", { chatId: chat.id, text, waitSeconds: 50 });
  await runNow(t, await call("create_trigger", { name: "Peek", prompt: text, webhook: true }));
  expect(t.api.requests.map((request) => timesSent(request, "quince"))).toEqual([0, 0, 0, 0]);
  await t.say(chat, text);
  expect(timesSent(t.lastRequest, "quince")).toBe(1);
});

test("a trigger that a limited token changes loses its wider permissions, unless it is only paused", async () => {
  const t = await install();
  const project = await t.project({ permissions: "ask" });
  const { call } = await overHttp(t, (await holder(t, { projectIds: [project.id] })).secret);
  for (const [permissions, change, left] of [
    ["allow", { webhook: true }, null],
    ["allow", { event: "turn_ended" }, null],
    ["allow", { prompt: "Mine" }, null],
    ["allow", { paused: true }, "allow"],
    ["plan", { prompt: "Mine" }, "plan"],
  ]) {
    const { id: triggerId } = await addTrigger(t, project, { cron: leapDay, permissions });
    const changed = await call("update_trigger", { triggerId, ...change });
    expect(changed.permissions, `${permissions} ${JSON.stringify(change)}`).toBe(left);
  }
});
