import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, claude, install, other } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { calls, courseOf, familyOf, holder, refusals, selfDriving, whenAsked } from "./clients.ts";

/** Only output costs anything: a cent for each token, which is four bytes. */
const prices = { input: 0, cacheRead: 0, cacheWrite: 0, output: 10_000 };
const config = { defaultModel: other, models: { [claude]: { prices }, [other]: { prices } } };

async function spend(t, chat, usd) {
  t.api.next("word".repeat(usd * 100));
  expect((await t.say(chat, "The codeword is kiwi")).status).toBe("done");
}

async function erase(t, ...chats) {
  for (const { id } of chats) await t.delete(`/api/chats/${id}`);
  await t.delete("/api/trash");
}

/** In whole dollars: what the server's budget counts, and what Usage gives for each project. */
async function sums(t) {
  const [{ spentUsd, spentTodayUsd }, { byProject }] = [await t.get("/api/budget"), await t.get("/api/stats")];
  expect(spentTodayUsd).toBe(spentUsd);
  const projects = byProject.map(({ label, estimatedCostUsd }) => [label, Math.round(estimatedCostUsd)]);
  return { server: Math.round(spentUsd), ...Object.fromEntries(projects) };
}

const spentIn = async (t, { id }) => Math.round((await t.get(`/api/budget?projectId=${id}`)).spentUsd);

test("erasing chats and deleting their project take the words and leave the sums", async () => {
  const t = await install({ config });
  const project = await t.project({ name: "Orchard" });
  const [chat, second] = [await t.chat(project), await t.chat(project, { model: claude })];
  await t.patch(`/api/budget?projectId=${project.id}`, { totalUsd: 3 });
  await spend(t, chat, 2);
  await spend(t, second, 2);
  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterEntry: (await t.messages(chat)).at(-1).id });
  const stats = await t.get("/api/stats");
  await erase(t, chat, second);
  expect(await t.get("/api/stats")).toEqual(stats);
  await erase(t, fork);
  expect(await t.get("/api/stats")).toEqual(stats);
  expect((await t.say(await t.chat(project), "More")).error.detail).toContain("project's total budget of $3.00");

  await t.patch("/api/budget", { dayUsd: 3 });
  await t.delete(`/api/projects/${project.id}`);
  expect(await sums(t)).toEqual({ server: 4, "Orchard (deleted)": 4 });
  expect((await t.cli(["stats"])).stdout).toContain("Orchard (deleted)");
  const kept = [await runSql(t, "select * from spending"), await runSql(t, 'select * from "deletedProjects"')];
  expect(JSON.stringify(kept)).not.toMatch(/kiwi|wordword|project-/);

  const again = await t.project({ name: "Grove", path: project.path });
  expect([await sums(t), await spentIn(t, again)]).toEqual([{ server: 4, Grove: 4 }, 4]);
  expect((await t.say(await t.chat(again), "More")).error.detail).toContain("server's daily budget of $3.00");
  expect(t.api.requests).toHaveLength(2);
  expect(await t.post("/api/verifications")).toMatchObject({ ok: true });
});

test("a chat that is moved leaves its cost behind, and a turn that is moved stays under its budget", async () => {
  const t = await install({ config });
  const [from, to] = [await t.project({ name: "From", permissions: "ask" }), await t.project({ name: "To" })];
  const chat = await t.chat(from);
  await t.patch(`/api/budget?projectId=${from.id}`, { totalUsd: 3 });
  await spend(t, chat, 1);
  t.api.next(bash("touch one"), { text: "word".repeat(300), ...bash("touch two") });
  const turn = await t.send(chat, "Work");
  const { id } = await t.approval(chat);
  await t.post(`/api/chats/${chat.id}/move`, { projectId: to.id });
  await t.post(`/api/approvals/${id}`, { decision: "deny" });
  expect((await t.ended(turn)).error.detail).toContain("project's total budget of $3.00");
  await spend(t, chat, 2);
  expect([await sums(t), await spentIn(t, from)]).toEqual([{ server: 6, From: 4, To: 2 }, 4]);

  const { byProject } = await (await holder(t, { projectIds: [to.id] })).get(`/api/stats?chatId=${chat.id}`);
  expect(byProject.map(({ label }) => label)).toEqual(["To"]);
  await t.post(`/api/chats/${chat.id}/promote`, { name: "Promoted" });
  expect(await sums(t)).toEqual({ server: 6, From: 4, To: 2 });
});

test("an export that is imported counts once where it was spent, and against no budget elsewhere", async () => {
  const [t, elsewhere] = [await install({ config }), await install({ config })];
  const chat = await t.chat(await t.project({ name: "Orchard" }));
  await spend(t, chat, 2);
  const path = join(t.root, "chat.json");
  writeFileSync(path, JSON.stringify(await t.get(`/api/chats/${chat.id}/export?format=json`)));
  await erase(t, chat);
  const importInto = async (it) => it.get(`/api/imports/${(await it.post("/api/imports", { path })).id}?wait=50`);

  const { id } = await importInto(t);
  expect([(await t.messages(chat)).length, await sums(t)]).toEqual([2, { server: 2, Orchard: 2 }]);
  await t.delete(`/api/imports/${id}`);
  expect([(await t.get("/api/chats")).items, await sums(t)]).toEqual([[], { server: 2, Orchard: 2 }]);
  await importInto(elsewhere);
  expect(Object.values(await sums(elsewhere))).toEqual([0, 2]);
});

test("erasing a child gives its root run neither money nor turns back", async () => {
  const t = await install({ config });
  for (const [caps, cause] of [
    [{ maxUsd: 1 }, "self-driving cap of $1.00 was reached"],
    [{ maxTurns: 1 }, "cap of 1 messages"],
  ]) {
    const project = await selfDriving(t, caps);
    const parent = await t.chat(project);
    const delegate = calls(["create_chat", { text: "Spend" }]).toolCalls;
    const wait = bash("until [ -f open ]; do sleep 0.05; done").toolCalls;
    whenAsked(t, { Delegate: { toolCalls: [...delegate, ...wait, ...delegate] }, Spend: "word".repeat(200) });
    const turn = await t.send(parent, "Delegate");
    await expect.poll(async () => (await familyOf(t, parent)).chats).toHaveLength(2);
    const [, child] = (await familyOf(t, parent)).chats;
    await courseOf(t, child).toEqual(["parent done"]);
    await erase(t, child);
    writeFileSync(join(project.path, "open"), "");
    await t.ended(turn);
    expect(refusals(t).join()).toContain(cause);
  }
});

test("neither a crash in mid-turn nor an older backup gives money back", async () => {
  const t = await install({ config, database: "sqlite", server: "child" });
  const chat = await t.chat(await t.project({ name: "Orchard" }));
  await spend(t, chat, 1);
  const { path } = await t.post("/api/backups", {});
  await spend(t, await t.chat(await t.project({ name: "Later" })), 4);
  t.api.next({ text: "word".repeat(200), ...bash(`kill -9 ${t.pid}`) });
  await expect(t.say(chat, "Crash")).rejects.toThrow();
  await t.stop();

  expect(await t.cli(["restore", path, "--yes"])).toMatchObject({ code: 0 });
  await t.start("inside");
  expect(await sums(t)).toEqual({ server: 7, Orchard: 3, "Later (deleted)": 4 });
});

test("what was spent under format 8 is carried over, and outlives its projects", async () => {
  const t = await install({ database: "sqlite", server: "none" });
  const data = join(import.meta.dirname, "../compatibility/data/format-8");
  copyFileSync(join(data, "throughline.db"), join(t.dataFolder, "throughline.db"));
  // Four of its turns ran there, on a model with no price. The other two were imported.
  await runSql(t, 'update turns set "estimatedCostUsd" = 1.5 where attempts > 0');
  await t.start();
  const { items } = JSON.parse(readFileSync(join(data, "answers.json"), "utf8"))["/api/projects"];
  for (const { id } of items) await t.delete(`/api/projects/${id}`);
  expect((await t.get("/api/budget")).spentUsd).toBe(6);
  const { total, byProject } = await t.get("/api/stats");
  expect(total).toMatchObject({ turns: 4, outputTokens: 29, estimatedCostUsd: 6 });
  for (const { label } of byProject) expect(label).toMatch(/ \(deleted\)$/);
});
