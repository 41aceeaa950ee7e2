import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Kysely } from "kysely";
import { expect, test } from "vitest";
import { migrate } from "../../src/store/migrate.ts";
import { connect } from "../../src/store/sqlite/connection.ts";
import { sqliteDialect } from "../../src/store/sqlite/dialect.ts";
import { pushSubscriber, startReceiver } from "../automation/receiver.ts";
import { install, other } from "../harness/index.ts";

async function signIn(t, proof = { token: t.token }) {
  const { headers } = await t.request("POST", "/sign-in", proof, { authorization: "" });
  const cookie = headers.get("set-cookie")?.split(";")[0];
  return cookie && { cookie, authorization: "" };
}

async function greetingOf(t, args, whileRunning) {
  const running = t.cli(["serve", "--port", "0", ...args]);
  try {
    await expect.poll(() => running.output.stdout, { timeout: 30_000 }).toContain("Its data is in");
    t.url = running.output.stdout.match(/http:\/\/[^/]+/)[0];
    await whileRunning?.(running.output.stdout);
  } finally {
    running.child.kill("SIGINT");
  }
  const { stdout, stderr } = await running;
  return stdout + stderr;
}

test("the start prints a link that works once and never the token, and a service prints only a command", async () => {
  const t = await install({ server: "none" });
  const piped = await greetingOf(t, [], async (greeting) => {
    const [, code] = greeting.match(/\/#pair=(\S+)/);
    expect((await t.request("GET", "/api/status", undefined, { authorization: `Bearer ${code}` })).status).toBe(401);
    expect(await t.get("/api/status", undefined, await signIn(t, { code }))).toMatchObject({ demo: false });
    expect((await t.request("POST", "/sign-in", { code })).body.remedy).toContain("throughline devices pair");
  });
  expect(piped).not.toContain(t.token);

  writeFileSync(join(t.dataFolder, "service.env"), "");
  const logged = await greetingOf(t, ["--variables", join(t.dataFolder, "service.env")]);
  expect(logged).toContain("cli.js devices pair");
  expect(logged).not.toMatch(new RegExp(`pair=|${t.token}`));
});

test("a push channel ends with its device or token, and so does what was waiting for it", async () => {
  const t = await install();
  const receiver = await startReceiver();
  const add = (name, headers, format = "push") => {
    const keys = format === "push" ? pushSubscriber().keys : undefined;
    return t.post("/api/channels", { name, format, url: `${receiver.url}/${name}`, keys }, headers);
  };
  const names = async () => (await t.library.notifications.channels()).map(({ name }) => name).sort();
  const [revoked, leaving, staying] = [await signIn(t), await signIn(t), await signIn(t)];
  const program = await t.post("/api/tokens", { name: "program" });
  await add("revoked", revoked);
  await add("leaving", leaving);
  await add("webhook", leaving, "json");
  await add("staying", staying);
  await add("owner");
  await add("program", { authorization: `Bearer ${program.secret}` }, "json");
  const chat = await t.chat(undefined, { model: other });
  receiver.usual = 503;
  await t.say(chat, "First");
  await expect.poll(() => new Set(receiver.got.map(({ path }) => path)).size).toBe(6);

  const { id } = (await t.get("/api/devices", undefined, revoked)).items.find(({ isCaller }) => isCaller);
  await t.delete(`/api/devices/${id}`);
  await t.post("/sign-out", undefined, leaving);
  await t.delete(`/api/tokens/${program.id}`);
  Object.assign(receiver, { got: [], usual: 200 });
  await t.say(chat, "Second");
  await expect.poll(() => receiver.got.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(6);
  expect([...new Set(receiver.got.map(({ path }) => path))].sort()).toEqual(["/owner", "/staying", "/webhook"]);

  const { code } = await t.library.devices.offerPairing(null);
  await t.restart();
  expect(await names()).toEqual(["owner", "staying", "webhook"]);
  t.env.THROUGHLINE_TOKEN = "another-token-0123456789";
  await t.restart();
  expect([await names(), await signIn(t, { code })]).toEqual([["webhook"], undefined]);
});

test("a push channel of format 8 gets nothing until a signed-in browser adds it again", async () => {
  const t = await install({ database: "sqlite", server: "none" });
  const receiver = await startReceiver();
  const { keys } = pushSubscriber();
  const old = new Kysely({ dialect: sqliteDialect(() => connect(join(t.dataFolder, "throughline.db"))) });
  await migrate(old, 0, 8);
  const common = { kinds: '["turn_ended"]', secret: "whsec_AAAA", createdAt: "2026-01-01", keys: JSON.stringify(keys) };
  const rowOf = (format) => ({ ...common, id: format, name: format, format, url: `${receiver.url}/${format}` });
  await old.insertInto("channels").values(["push", "json"].map(rowOf)).execute();
  await old.destroy();
  await t.start();
  const chat = await t.chat(undefined, { model: other });
  await t.say(chat, "First");
  await expect.poll(() => receiver.got.map(({ path }) => path)).toEqual(["/json"]);

  const claimed = await t.post("/api/channels", { format: "push", url: `${receiver.url}/push`, keys }, await signIn(t));
  expect(claimed).toMatchObject({ id: "push", error: null });
  await t.say(chat, "Second");
  await expect.poll(() => receiver.got.map(({ path }) => path).sort()).toEqual(["/json", "/json", "/push"]);
});
