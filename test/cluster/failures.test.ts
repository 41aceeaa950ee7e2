import { existsSync } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { describe, expect, onTestFinished, test } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { bash, driveModes, how, isRunning, other, timesSent } from "../harness/index.ts";
import { hasPostgres, startPostgres } from "../harness/postgres.ts";
import { cluster, expectNoGap, filler, idsOf, promptsOf, shortLease, statesOf } from "./steps.ts";

/** Only a server that gets a signal needs a process of its own. */
const child = { server: "child" };

describe.skipIf(!hasPostgres)("several servers", () => {
  test.each(driveModes)(
    "in %s mode, another server goes on with a killed one's chat, from the cache",
    async (driveMode) => {
      const it = await cluster({ servers: [child, {}, {}], config: shortLease });
      const [a, b, c] = it.nodes;
      const chat = await a.chat(await a.project({ driveMode }));
      const before = await a.follow(`/api/chats/${chat.id}/events`);
      await a.say(chat, `Remember quince. ${filler}`);
      it.api.next({ text: "So far", stall: "after" });
      const cut = await a.send(chat, "Cut short");
      await expect.poll(async () => (await b.get(`/api/turns/${cut.id}`)).reply).toBe("So far");
      const queued = await b.send(chat, "Then this");
      await a.stop("SIGKILL");
      const after = await c.follow(`/api/chats/${chat.id}/events`, { "last-event-id": String(idsOf(before).at(-1)) });

      expect(await c.ended(cut)).toMatchObject({
        status: "interrupted",
        reply: "So far",
        error: { detail: expect.stringContaining(`:${new URL(a.url).port} stopped`) },
      });
      expect(how(await c.ended(queued))).toBe("done rebuild/server_changed");
      const request = it.api.requests.at(-1);
      for (const text of [filler, "Cut short", "So far", "Then this"]) expect(timesSent(request, text)).toBe(1);
      expect(request.cache.uncachedBytes).toBeLessThan(4000);
      expect(it.api.requests).toHaveLength(3);
      expect(a.refusals()).toEqual([]);
      await expectNoGap(it, chat, before, after);
      expect(await statesOf(b)).toEqual(["lost", "serving", "serving"]);

      await a.start();
      expect(await statesOf(b)).toEqual(["serving", "serving", "serving"]);
      expect((await a.say(chat, "And back")).status).toBe("done");
      expect(it.api.requests.at(-1).cache.uncachedBytes).toBeLessThan(4000);
    },
  );

  test("a frozen server that comes back writes nothing of its old turn, ends its agent, and serves again", async () => {
    const it = await cluster({ servers: [child, {}, {}], config: shortLease });
    const [a, b] = it.nodes;
    const project = await a.project();
    const chat = await a.chat(project);
    const events = await a.follow(`/api/chats/${chat.id}/events`);
    const command = "echo $PPID > agent; until [ -e go ]; do sleep 0.1; done; echo Late result; echo $$ > ended";
    it.api.next(bash(command));
    const cut = await a.send(chat, "Frozen");
    const agent = await a.pidIn(project, "agent");
    await expect.poll(async () => JSON.stringify(await b.messages(chat))).toContain("tool_call");
    process.kill(a.pid, "SIGSTOP");
    const queued = await b.send(chat, "Meanwhile");

    expect(how(await b.ended(queued))).toBe("done rebuild/server_changed");
    // The old agent now has output for a server that no longer holds the chat.
    b.folder({ go: "" }, project.path);
    const shell = await b.pidIn(project, "ended");
    await expect.poll(() => isRunning(shell)).toBe(false);
    const messages = await b.messages(chat);
    process.kill(a.pid, "SIGCONT");

    await expect.poll(() => isRunning(agent)).toBe(false);
    await expect.poll(() => statesOf(b)).toEqual(["serving", "serving", "serving"]);
    expect(await a.messages(chat)).toEqual(messages);
    expect((await a.ended(cut)).status).toBe("interrupted");
    expect(how(await a.say(chat, "Afterwards"))).toBe("done delta/prefix_matched");
    expect(await promptsOf(a, chat)).toEqual(["Frozen", "Meanwhile", "Afterwards"]);
    expect(it.api.requests.at(-1).text.replace("echo Late result", "")).not.toContain("Late result");
    await expectNoGap(it, chat, events);
  });

  test("a server that is cut off ends its commands by itself, before any other takes the chat", async () => {
    const it = await cluster({ servers: 1, server: "child", config: shortLease });
    const [a] = it.nodes;
    const project = await a.project();
    const chat = await a.chat(project);
    it.api.next(bash("echo $$ > pid; exec sleep 600"));
    const [cut, queued] = [await a.send(chat, "Run it"), await a.send(chat, "Then this")];
    const pid = await a.pidIn(project);
    a.link.cut();

    await expect.poll(() => isRunning(pid)).toBe(false);
    expect((await a.request("GET", "/readyz")).status).toBe(503);
    a.link.cut(false);
    expect(await a.ended(cut)).toMatchObject({
      status: "interrupted",
      error: { detail: expect.stringContaining("lost touch") },
    });
    expect(how(await a.ended(queued))).toBe("done reattach/tainted_abort");
    expect(timesSent(a.lastRequest, "Run it")).toBe(1);
    expect((await a.request("GET", "/readyz")).status).toBe(200);
  });

  test("a server that froze in the middle of a statement does not keep the others from writing", async () => {
    const it = await cluster({ servers: [child, {}], config: shortLease });
    const [a, b] = it.nodes;
    const chat = await a.chat(await a.project({ model: other }));
    // It reads no more of an answer that is larger than any buffer, and so is never idle.
    const stalled = await openPostgres(a.link.url);
    onTestFinished(stalled.close);
    await a.stop("SIGKILL");
    const asking = stalled.transact(
      async (db) => {
        const answer = sql`select pg_sleep(0.5), repeat('x', 50000000)`.execute(db);
        await expect
          .poll(() =>
            it.sql("select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'"),
          )
          .toHaveLength(1);
        a.link.cut();
        return answer;
      },
      { chatId: chat.id },
    );
    const outcome = asking.catch(() => "ended");
    await expect
      .poll(() =>
        it.sql("select from pg_stat_activity where datname = current_database() and wait_event = 'ClientWrite'"),
      )
      .toHaveLength(1);

    expect((await b.say(chat, "Hello")).status).toBe("done");
    a.link.cut(false);
    expect(await outcome).toBe("ended");
  });

  test("a crash of the database gives 503, a running turn outlasts it, and nothing acknowledged is lost", async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.close);
    const config = { cluster: { leaseSeconds: 30 } };
    // Empty, so that the three also migrate at the same moment.
    const it = await cluster({ server: "child", config, database: await postgres.newDatabase({ empty: true }) });
    const [a, b, c] = it.nodes;
    const project = await a.project();
    const [long, busy] = [await a.chat(project), await b.chat(project, { model: other })];
    it.api.use(({ prompt, toolResults }) =>
      prompt === "Long" && toolResults.length === 0
        ? bash("echo $$ > pid; until [ -e go ]; do sleep 0.1; done; touch went")
        : undefined,
    );
    const background = await c.chat(project);
    it.api.next(bash("until [ -e go ]; do sleep 0.1; done", { run_in_background: true }));
    const started = await c.say(background, "In the background");
    const running = await a.send(long, "Long");
    await a.pidIn(project);
    const texts = Array.from({ length: 12 }, (_, index) => `Prompt ${index}`);
    const send = (index) =>
      it.nodes[index % 3].request(
        "POST",
        `/api/chats/${busy.id}/turns`,
        { text: texts[index] },
        { "idempotency-key": texts[index] },
      );
    for (let index = 0; index < 6; index++) expect((await send(index)).status).toBeLessThan(300);
    await postgres.crash();

    const refused = await send(6);
    expect([refused.status, Number(refused.headers.get("retry-after")) > 0]).toEqual([503, true]);
    expect((await c.request("GET", "/readyz")).status).toBe(503);
    expect((await c.request("POST", `/api/chats/${background.id}/retry`, { turn: started.id })).status).toBe(503);
    expect((await c.request("GET", "/healthz")).status).toBe(200);
    a.folder({ go: "" }, project.path);
    await expect.poll(() => existsSync(join(project.path, "went"))).toBe(true);
    await postgres.start();

    for (let index = 5; index < 12; index++)
      await expect.poll(async () => (await send(index)).status).toBeLessThan(300);
    expect((await b.ended(running)).status).toBe("done");
    expect((await c.ended((await send(11)).body)).status).toBe("done");
    expect(await promptsOf(c, busy)).toEqual(texts);
    await expect
      .poll(async () => (await c.get(`/api/chats/${background.id}/turns`)).items[0])
      .toMatchObject({ origin: "agent", status: "done" });
    expect(await c.post("/api/verifications")).toMatchObject({ ok: true });
    expect(a.refusals()).toEqual([]);
  });

  test("one key sent to three servers at once starts one turn, and each chat gets only its own prompts", async () => {
    const it = await cluster({ server: "child" });
    const [a] = it.nodes;
    const project = await a.project({ model: other });
    const chats = await Promise.all(it.nodes.map((node) => node.chat(project)));
    const textsOf = (chat) => Array.from({ length: 8 }, (_, index) => `${chat.id.slice(0, 8)} ${index}`);
    await Promise.all(
      chats.map(async (chat) => {
        let turn = null;
        for (const text of textsOf(chat)) {
          const post = (node) => node.post(`/api/chats/${chat.id}/turns`, { text }, { "idempotency-key": text });
          const turns = await Promise.all(it.nodes.map(post));
          expect(new Set(turns.map(({ id }) => id)).size).toBe(1);
          [turn] = turns;
        }
        expect((await a.ended(turn)).status).toBe("done");
        expect(await promptsOf(a, chat)).toEqual(textsOf(chat));
      }),
    );
    expect(it.api.requests).toHaveLength(24);
  });

  test("SIGTERM lets a running turn finish, and the queue goes on elsewhere", async () => {
    const it = await cluster({ servers: [child, {}], config: { drainSeconds: 50 } });
    const [a, b] = it.nodes;
    const project = await a.project();
    const chat = await a.chat(project);
    it.api.next(bash("echo $$ > pid; until [ -e go ]; do sleep 0.1; done"));
    const [running, queued] = [await a.send(chat, filler), await a.send(chat, "Queued")];
    await a.pidIn(project);
    const stopping = a.stop("SIGTERM");
    await expect.poll(() => statesOf(b)).toEqual(["draining", "serving"]);
    expect((await a.request("GET", "/readyz")).status).toBe(503);
    b.folder({ go: "" }, project.path);
    await stopping;

    expect((await b.ended(running)).status).toBe("done");
    expect(how(await b.ended(queued))).toBe("done rebuild/server_changed");
    expect(it.api.requests.at(-1).cache.uncachedBytes).toBeLessThan(4000);
    expect(await statesOf(b)).toEqual(["serving", "stopped"]);
  });

  test("SIGTERM ends a server whose database is away, and its commands with it", async () => {
    const postgres = await startPostgres();
    onTestFinished(postgres.close);
    const config = { drainSeconds: 1, ...shortLease };
    const it = await cluster({ servers: 1, server: "child", config, database: await postgres.newDatabase() });
    const [a] = it.nodes;
    const project = await a.project({ model: other });
    it.api.next(bash("echo $$ > pid; exec sleep 600"));
    const cut = await a.send(await a.chat(project), "Run it");
    const pid = await a.pidIn(project);
    await postgres.crash();
    await a.stop("SIGTERM");
    expect(isRunning(pid)).toBe(false);

    await postgres.start();
    await a.start();
    expect((await a.ended(cut)).status).toBe("interrupted");
  });

  test("a turn that is cancelled reports the same plan at any server", async () => {
    const it = await cluster({ servers: 2 });
    const [a, b] = it.nodes;
    const chat = await a.chat();
    await a.say(chat, "One");
    it.api.next({ text: "Hm", stall: "after" });
    await a.send(chat, "Two");
    await expect.poll(() => it.api.requests).toHaveLength(2);
    for (const node of [a, b]) {
      const { id } = await a.send(chat, "Never mind");
      expect(how(await node.post(`/api/turns/${id}/stop`))).toBe("stopped delta/prefix_matched");
    }
  });
});
