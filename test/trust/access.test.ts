import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { silence } from "../../src/base/logger.ts";
import { limits } from "../../src/chat/limits.ts";
import { createApp } from "../../src/server/app.ts";
import { bash, claude, install, other } from "../harness/index.ts";
import { rawRequest } from "../harness/raw.ts";

const signedOut = { authorization: "" };

async function cookieOf(t, proof = { token: t.token }) {
  const { headers } = await t.request("POST", "/sign-in", proof, signedOut);
  return { ...signedOut, cookie: headers.get("set-cookie")?.split(";")[0] ?? "" };
}

test("every route in the table needs a credential, but for health and sign-in", async () => {
  const t = await install();
  const project = await t.project();
  const trigger = await t.post(`/api/projects/${project.id}/triggers`, { name: "Hook", webhook: true, prompt: "Go" });
  const config = { signIn: { issuer: "http://localhost:1", clientId: "id", allowedUsers: ["sub:1"] } };
  const { routes } = createApp(t.library, { token: t.token, log: silence, config });
  const open = /^\/(healthz|readyz|sign-in(\/.*)?|sign-out|\*)$/;
  const guarded = new Set(routes.flatMap(({ method, path }) => (open.test(path) ? [] : `${method} ${path}`)));
  expect([...guarded]).toEqual(expect.arrayContaining(["POST /api/chats/:id/turns", "POST /mcp", "GET /metrics"]));

  for (const route of guarded) {
    const [method, path] = route
      .replace("ALL", "PUT")
      .replace(/:\w+|\*/g, trigger.id)
      .split(" ");
    for (const authorization of ["", "Bearer wrong"]) {
      const { status, headers } = await t.request(method, path, undefined, { authorization, cookie: "a=b" });
      expect([route, status, headers.get("content-type")]).toEqual([route, 401, "application/problem+json"]);
    }
  }
  expect((await fetch(`${t.url}/healthz`)).status).toBe(200);
  expect(t.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
});

test("signing in trades the token for a cookie, which another origin cannot use", async () => {
  const t = await install();
  const signIn = (path) => fetch(t.url + path, { redirect: "manual" });
  expect((await signIn("/?token=wrong")).headers.get("set-cookie")).toBeNull();
  expect((await signIn("//elsewhere.example/?token=x")).headers.get("location")).toBe("/elsewhere.example/");
  const { headers } = await signIn(`/chats/1?token=${t.token}&a=b`);
  expect(headers.get("location")).toBe("/chats/1?a=b");
  expect(headers.get("set-cookie")).toMatch(/HttpOnly; SameSite=Strict/);
  expect(headers.get("set-cookie")).not.toContain(t.token);

  const browser = await cookieOf(t);
  const from = async (origin, path = "/api/projects") =>
    (await t.request("POST", path, { path: t.home }, { ...browser, origin })).status;
  expect([await from(t.url), await from("http://127.0.0.1:1"), await from("null")]).toEqual([201, 403, 403]);
  for (const path of ["/mcp", "/sign-in", "/sign-out"]) expect(await from("https://other.example", path)).toBe(403);
});

test("a name that the owner did not give is refused, whatever the request claims", async () => {
  const t = await install({ config: { publicUrl: "https://chats.example", allowedHosts: ["Desk.lan"] } });
  const under = (host, path = "/api/status", more = {}) =>
    rawRequest(t.url + path, { headers: { host, authorization: `Bearer ${t.token}`, ...more } });
  for (const host of ["localhost:1", "[::1]:1", "192.168.1.2", "chats.example", "desk.lan:4747"])
    expect([host, (await under(host)).status]).toEqual([host, 200]);
  for (const host of ["rebound.example", "localhost.rebound.example", "127.0.0.1.rebound.example"]) {
    for (const path of ["/api/status", "/", `/?token=${t.token}`]) {
      const { status, text } = await under(host, path, { "x-forwarded-host": "localhost" });
      expect([host, status, text]).toEqual([host, 403, expect.stringContaining("allowedHosts")]);
    }
  }
  expect((await under("rebound.example", "/healthz")).status).toBe(200);
  expect((await under("chats.example", `/?token=${t.token}`)).headers["set-cookie"][0]).toContain("Secure");
});

test("an address that keeps guessing is shut out, and nobody else is", async () => {
  const t = await install();
  const browser = await cookieOf(t);
  for (let count = 0; count < limits.signInAttempts; count++)
    await rawRequest(`${t.url}/?token=${count}`, { headers: { "sec-fetch-mode": "no-cors" } });
  const afar = { "x-forwarded-for": "127.0.0.1, 192.0.2.7" };
  const bearing = async (token, more) =>
    (await t.request("GET", "/api/status", undefined, { authorization: `Bearer ${token}`, ...more })).status;
  for (let count = 0; count < 2 * limits.signInAttempts; count++) expect(await bearing("stale", afar)).toBe(401);

  const guesses = Array.from({ length: 2 * limits.signInAttempts }, (_, index) =>
    t.request("POST", "/sign-in", index % 2 ? { token: `guess ${index}` } : { code: `guess ${index}` }, afar),
  );
  const statuses = (await Promise.all(guesses)).map(({ status }) => status);
  expect(statuses.filter((status) => status === 401)).toHaveLength(limits.signInAttempts - 1);
  const { status, body } = await t.request("POST", "/sign-in", { token: t.token }, afar);
  expect([status, body.detail]).toEqual([429, expect.stringContaining(`limit of ${limits.signInAttempts}`)]);
  expect(await bearing(t.token, afar)).toBe(429);

  expect(await bearing(t.token, { "x-forwarded-for": "192.0.2.8" })).toBe(200);
  expect([await bearing(t.token), (await cookieOf(t)).cookie]).toEqual([200, expect.stringContaining("throughline_")]);
  expect((await t.request("GET", "/api/status", undefined, { ...browser, ...afar })).status).toBe(200);
});

test("a device is out once it signs out, is revoked, or the token changes", async () => {
  const t = await install();
  const statusOf = async (browser) => (await t.request("GET", "/api/status", undefined, browser)).status;
  const [leaving, revoked] = [await cookieOf(t), await cookieOf(t)];
  const { url } = await t.post("/api/pairings", undefined, revoked);
  await t.post("/sign-out", undefined, leaving);
  expect([await statusOf(leaving), await statusOf(revoked)]).toEqual([401, 200]);

  const stream = await fetch(`${t.url}/api/events`, { headers: revoked });
  const [{ id }] = JSON.parse((await t.cli(["devices", "--json"])).stdout);
  expect((await t.cli(["devices", "revoke", id.slice(0, 8)])).stdout).toContain("Signed out");
  await stream.text();
  expect(await statusOf(revoked)).toBe(401);
  expect(await statusOf(await cookieOf(t, { code: url.split("=")[1] }))).toBe(401);

  const { stdout, stderr } = await t.cli(["devices", "pair"]);
  expect([stdout, stderr]).toEqual([expect.stringContaining("█"), expect.stringContaining("publicUrl")]);
  const paired = await cookieOf(t, { code: stdout.match(/#pair=(\S+)/)[1] });
  await t.restart();
  expect(await statusOf(paired)).toBe(200);
  t.env.THROUGHLINE_TOKEN = "another-token-0123456789";
  await t.restart();
  expect(await t.library.devices.list()).toEqual([]);
});

test("a program's token cannot add a device", async () => {
  const t = await install();
  const { secret } = await t.post("/api/tokens", { name: "Script" });
  expect((await t.request("POST", "/api/pairings", undefined, { authorization: `Bearer ${secret}` })).status).toBe(403);
});

test("a key that a provider quotes or a command prints reaches no log, event, error or export", async () => {
  const keys = { ANTHROPIC_API_KEY: "dummy-key-for-claude", OTHER_KEY: "dummy-key-for-the-other" };
  const config = (url) => ({
    providers: {
      other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted"], apiKeyEnv: "OTHER_KEY" },
    },
  });
  const t = await install({ env: keys, config, server: "child" });
  const replies = [bash("cat .env"), bash("cat .env")];
  t.api.use(({ apiKey }) => ({ error: { status: 400, message: `The key ${apiKey} is odd` } }));
  t.api.use(({ toolResults }) => (toolResults.length > 0 ? undefined : replies.shift()));
  const chat = await t.chat(await t.project({ path: t.folder({ ".env": `KEY=${keys.OTHER_KEY}` }) }));
  const events = await t.follow(`/api/chats/${chat.id}/events`);
  const turns = [await t.say(chat, "Private words", { model: claude }), await t.say(chat, "Private", { model: other })];
  expect(turns.map(({ error }) => error.detail)).toEqual(Array(2).fill(expect.stringContaining("[key] is odd")));

  const lines = () =>
    t.logs
      .join("")
      .trim()
      .split("\n")
      .map(JSON.parse)
      .filter(({ msg }) => msg === "turn ended");
  await expect.poll(() => lines().map(({ turnId }) => turnId)).toEqual(turns.map(({ id }) => id));
  expect(lines()[0]).toMatchObject({ chatId: chat.id, status: "failed", continuity: { reason: "new_chat" } });
  expect(t.logs.join("")).not.toContain("Private");
  const exported = await t.get(`/api/chats/${chat.id}/export?format=json`);
  expect(JSON.stringify([t.logs, events.seen, turns, exported]).match(/.{0,80}dummy-key/g)).toBeNull();
  expect(JSON.stringify(events.seen).match(/KEY=\[key\]/g)).toHaveLength(2);
});

test("the token that was made for the server is redacted in a tool's result, and a placeholder key is not", async () => {
  const t = await install({ env: { THROUGHLINE_TOKEN: undefined, OPENAI_API_KEY: "anything" } });
  const { projects, chats, turns, send } = t.library;
  const chat = await chats.create((await projects.create({ path: t.folder(), permissions: "allow" })).id);
  t.api.next(bash(`echo anything goes; cat ${t.dataFolder}/token`));
  await turns.get((await send(chat.id, { text: "Look", model: other })).id, 50);
  expect(t.lastRequest.toolResults).toMatchObject([{ text: "anything goes\n[key]" }]);
});

test("only its owner can read what the data folder and a backup keep secret", async () => {
  const t = await install({ database: "sqlite", env: { THROUGHLINE_TOKEN: undefined } });
  const { path } = await t.library.backups.create();
  for (const folder of [t.dataFolder, path]) {
    const names = readdirSync(folder).filter((name) => /^(token|throughline\.db)/.test(name));
    expect(names).toEqual(expect.arrayContaining(["token", "throughline.db"]));
    for (const name of names) expect([name, statSync(join(folder, name)).mode & 0o777]).toEqual([name, 0o600]);
  }
});
