import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { listenTo } from "../automation/receiver.ts";
import { addTrigger, faultsOf, isCurators, runsOf } from "../automation/steps.ts";
import { bash, claude, other } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { cluster, sharedCluster, shortLease } from "./steps.ts";

describe.skipIf(!hasPostgres)("among three servers", () => {
  const three = () => cluster({ config: { ...shortLease, defaultModel: other } });

  test("a schedule and an event each fire once, also after the server that stored them has stopped", async () => {
    const it = await three();
    const [a, b, c] = it.nodes;
    const project = await a.project();
    const ticking = await addTrigger(a, project, { cron: "* * * * * *", prompt: "Tick", overlap: "queue" });
    const hearing = await addTrigger(a, project, { event: "turn_ended", prompt: "Heard" });
    await a.library.drain(AbortSignal.timeout(20_000));
    await a.stop();
    await b.say(await b.chat(project), "Hello");
    await expect.poll(async () => (await runsOf(c, ticking)).length).toBeGreaterThan(3);
    await c.patch(`/api/triggers/${ticking.id}`, { cron: "0 0 29 2 *" });

    const runs = async () => [...(await runsOf(b, ticking)), ...(await runsOf(b, hearing))];
    await expect.poll(async () => new Set((await runs()).map(({ status }) => status))).toEqual(new Set(["done"]));
    const asked = (text) => it.api.requests.filter(({ prompt }) => prompt.startsWith(text)).length;
    const [{ seconds }] = await it.sql(
      `select count(distinct firing)::int as seconds from "triggerRuns" where cause = 'schedule'`,
    );
    expect([asked("Tick"), asked("Heard")]).toEqual([seconds, 1]);
    expect(it.nodes.flatMap(faultsOf)).toEqual([]);
  });

  test("the curator asks once, and a notification comes once unless someone looks, at any server", async () => {
    const it = await three();
    const [a, b, c] = it.nodes;
    const receiver = await listenTo(a);
    const project = await a.post("/api/projects", { name: "Orchard" });
    const [watched, unwatched] = [await a.chat(project), await a.chat(project)];
    it.api.use((request) =>
      isCurators(request) ? "<overview>Trees.</overview><changes>- Trees</changes>" : undefined,
    );
    it.api.use(({ prompt }) => (prompt === "Fail" ? { error: { status: 400, message: "Refused" } } : undefined));
    await c.library.notifications.notePresence(watched.id, { viewer: "phone", looking: true });
    await b.say(watched, "Plant");
    await b.say(watched, "Fail");
    await b.say(unwatched, "Fail");
    const route = `/api/projects/${project.id}/curator`;
    await c.patch(route, { quietMinutes: 0.02 });

    await expect.poll(() => a.get(route)).toMatchObject({ running: false, lastRunAt: expect.any(String), error: null });
    expect(it.api.requests.filter(isCurators)).toHaveLength(1);
    expect(receiver.got.map(({ body }) => String(body))).toEqual([expect.stringContaining(unwatched.id)]);
    expect(new Set(await Promise.all(it.nodes.map((node) => node.library.notifications.pushKey()))).size).toBe(1);
    expect(it.nodes.flatMap(faultsOf)).toEqual([]);
  });
});

describe.skipIf(!hasPostgres)("among three servers that the tests share", () => {
  const it = sharedCluster({ config: { defaultModel: other } });

  test("an approval notifies once when its last viewer leaves another server, unless it was answered there", async () => {
    const [a, b, c] = it.nodes;
    const receiver = await listenTo(a, { kinds: ["approval"] });
    const project = await a.project({ permissions: "ask" });
    const [answered, left] = [await a.chat(project), await a.chat(project)];
    const look = ({ id }, looking) => c.post(`/api/chats/${id}/presence`, { viewer: "phone", looking });
    it.api.use(({ prompt, toolResults }) =>
      prompt === "Go" && toolResults.length === 0 ? bash("touch file") : undefined,
    );
    for (const chat of [answered, left]) {
      await look(chat, true);
      await b.send(chat, "Go");
      await c.approval(chat);
    }
    await c.post(`/api/approvals/${(await c.approval(answered)).id}`, { decision: "allow" });
    expect(receiver.got).toEqual([]);
    for (const chat of [answered, left]) await look(chat, false);
    await expect.poll(() => receiver.json().map(({ chatId }) => chatId)).toEqual([left.id]);
  });

  test("an account's block holds on all, and clearing it at one starts the turn that waits at another", async () => {
    const [a, b, c] = it.nodes;
    const requests = () => it.api.requests.filter(({ format }) => format === "anthropic");
    it.api.use(({ format }) =>
      format === "anthropic" && requests().length === 1 ? { error: { status: 429, retryAfter: 600 } } : undefined,
    );
    expect((await a.say(await a.chat(undefined, { model: claude }), "Hello")).status).toBe("failed");
    const turn = await b.send(await b.chat(await b.project({ waitForLimits: true, model: claude })), "Hello");
    await expect.poll(async () => (await c.get(`/api/turns/${turn.id}`)).waitingUntil).not.toBeNull();
    expect(requests()).toHaveLength(1);

    // The server that waits must hear of a hold at another, or the next turn would wait behind the held one.
    await c.post(`/api/chats/${turn.chatId}/hold`);
    const next = await b.send({ id: turn.chatId }, "Elsewhere", { model: other });
    expect((await b.get(`/api/turns/${next.id}?wait=10`)).status).toBe("done");
    await b.post(`/api/turns/${turn.id}/release`);

    await c.post(`/api/accounts/${(await c.get("/api/accounts")).items[0].name}/unblock`);
    expect((await a.ended(turn)).status).toBe("done");
  });

  test("one folder that is imported at all of them gives each chat once", async () => {
    const { nodes } = it;
    const countChats = async () => (await nodes[2].get("/api/chats")).items.length;
    const before = await countChats();
    const path = join(import.meta.dirname, "../history/fixtures");
    const started = await Promise.all(nodes.map((node) => node.post("/api/imports", { path })));
    const ended = await Promise.all(started.map(({ id }) => nodes[0].get(`/api/imports/${id}?wait=50`)));

    expect(ended.map(({ status }) => status)).toEqual(["done", "done", "done"]);
    const made = ended.filter(({ chats }) => chats.length > 0);
    expect(made).toHaveLength(1);
    expect(await countChats()).toBe(before + made[0].chats.length);
  });
});
