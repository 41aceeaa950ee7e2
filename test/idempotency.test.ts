import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cluster } from "./cluster/steps.ts";
import { install, other } from "./harness/index.ts";
import { hasPostgres } from "./harness/postgres.ts";
import { runSql } from "./harness/sql.ts";

const keyed = (key) => ({ "idempotency-key": key });
const count = async (t, path) => (await t.get(path)).items.length;

test("a creating request that is repeated, at once or after a restart, makes one thing", async () => {
  const t = await install({ config: { defaultModel: other } });
  const project = await t.project();
  const chat = await t.chat(project);
  const turn = await t.say(chat, "Hello");
  const requests = [
    ["/api/projects", { name: "Notes" }],
    [`/api/projects/${project.id}/chats`, {}],
    [`/api/chats/${chat.id}/fork`, { afterTurn: turn.id }],
    [`/api/chats/${chat.id}/promote`, { name: "Promoted", files: false }],
    [`/api/projects/${project.id}/triggers`, { name: "Review", prompt: "Review it", webhook: true }],
    ["/api/tokens", { name: "Script" }],
    ["/api/pairings", {}],
  ];
  const send = async ([path, body]) => {
    const answer = await t.request("POST", path, body, keyed("one"));
    return { status: answer.status, body: answer.body };
  };
  const firsts = [];
  for (const request of requests) {
    const [first, second] = await Promise.all([send(request), send(request)]);
    expect(first.status).toBeLessThan(300);
    expect(second).toEqual(first);
    firsts.push(first);
  }
  await t.restart();
  expect(await Promise.all(requests.map(send))).toEqual(firsts);
  const lists = ["/api/projects", "/api/chats", `/api/projects/${project.id}/triggers`, "/api/tokens"];
  expect(await Promise.all(lists.map((path) => count(t, path)))).toEqual([3, 3, 1, 1]);
  expect(readdirSync(join(t.dataFolder, "projects"))).toHaveLength(2);

  const stored = JSON.stringify(await runSql(t, 'select * from "keyedRequests"'));
  const { secret } = firsts[5].body;
  expect(stored).toContain("inputDigest");
  expect(stored).not.toContain(secret);
  const { paths } = await t.get("/api/openapi.json");
  expect(paths["/api/tokens"].post.parameters).toMatchObject([{ name: "idempotency-key", in: "header" }]);
});

test("a key belongs to one caller and one body, for a day, and a refusal does not use it up", async () => {
  const t = await install();
  const path = `/api/projects/${(await t.project()).id}/chats`;
  expect((await t.request("POST", path, { model: "no/such" }, keyed("k"))).status).toBe(400);
  const first = await t.post(path, {}, keyed("k"));
  expect((await t.request("POST", path, { title: "Other" }, keyed("k"))).status).toBe(409);
  expect((await t.request("POST", path, {}, keyed("k".repeat(201)))).status).toBe(400);
  const { secret } = await t.post("/api/tokens", { name: "Script" });
  expect((await t.post(path, {}, { ...keyed("k"), authorization: `Bearer ${secret}` })).id).not.toBe(first.id);

  const age = (ms) => `update "keyedRequests" set "updatedAt" = '${new Date(Date.now() - ms).toISOString()}'`;
  await runSql(t, `${age(60_000)}, result = null`);
  const afterCrash = await t.request("POST", path, {}, keyed("k"));
  expect(afterCrash.body).toMatchObject({ status: 409, detail: expect.stringContaining("may have carried it out") });
  await runSql(t, age(25 * 3_600_000));
  expect((await t.post(path, {}, keyed("k"))).id).not.toBe(first.id);
  expect(await count(t, path)).toBe(3);
});

test.skipIf(!hasPostgres)("two servers that get the same request at once make one thing", async () => {
  const { nodes } = await cluster({ servers: 2 });
  const path = `/api/projects/${(await nodes[0].project()).id}/chats`;
  const chats = await Promise.all([...nodes, ...nodes].map((node) => node.post(path, {}, keyed("one"))));
  expect(chats).toEqual(Array(4).fill(chats[0]));
  expect(await count(nodes[1], path)).toBe(1);
});

test("a folder that is a project already gives that project, unless other settings are asked for", async () => {
  const t = await install();
  const path = t.folder({}, "home/app");
  symlinkSync(path, join(t.root, "link"));
  const add = (body) => t.post("/api/projects", body);
  const [project, twin] = await Promise.all([add({ path }), add({ path })]);
  const spellings = [`${path}/`, "~/app", join(t.root, "link"), `${path}/../app`];
  const again = await Promise.all(spellings.map((spelling) => add({ path: spelling, permissions: "ask" })));
  expect([twin, ...again, await t.library.projects.create({ path })]).toEqual(Array(6).fill(project));

  const settings = { path, permissions: "plan", denyRules: ["Read(./.env)"] };
  const strict = await add(settings);
  expect(strict).toMatchObject(settings);
  expect(await add(settings)).toEqual(strict);
  expect((await t.get("/api/projects")).items).toEqual([project, strict]);
});
