import { sql } from "kysely";
import { describe, expect, onTestFinished, test } from "vitest";
import { openPostgres } from "../../src/store/postgres/database.ts";
import { bash, driveModes, how, isRunning, other, timesSent } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { cluster, expectNoGap, filler, idsOf, promptsOf, shortLease, statesOf } from "./steps.ts";

/** Only a server that gets a signal needs a process of its own. */
const child = { server: "child" };

describe.skipIf(!hasPostgres)("several servers", () => {
  test("in each drive mode, another server goes on with a killed one's chat, from the cache", async () => {
    const it = await cluster({ servers: [child, {}, {}], config: shortLease });
    const [a, b, c] = it.nodes;
    const cases = [];
    for (const driveMode of driveModes) {
      const chat = await a.chat(await a.project({ driveMode }));
      const before = await a.follow(`/api/chats/${chat.id}/events`);
      const first = `Remember quince in ${driveMode} mode.`;
      await a.say(chat, `${first} ${filler}`);
      it.api.next({ text: "So far", stall: "after" });
      const cut = await a.send(chat, "Cut short");
      await expect.poll(async () => (await b.get(`/api/turns/${cut.id}`)).reply).toBe("So far");
      const requests = () => it.api.requests.filter(({ text }) => text.includes(first));
      cases.push({ chat, before, cut, requests, queued: await b.send(chat, "Then this") });
    }
    await a.stop("SIGKILL");
    for (const each of cases) {
      const lastSeen = { "last-event-id": String(idsOf(each.before).at(-1)) };
      each.after = await c.follow(`/api/chats/${each.chat.id}/events`, lastSeen);
    }

    for (const { chat, before, after, cut, queued, requests } of cases) {
      expect(await c.ended(cut)).toMatchObject({
        status: "interrupted",
        reply: "So far",
        error: { detail: expect.stringContaining(`:${new URL(a.url).port} stopped`) },
      });
      expect(how(await c.ended(queued))).toBe("done rebuild/server_changed");
      expect(requests()).toHaveLength(3);
      const request = requests().at(-1);
      for (const text of [filler, "Cut short", "So far", "Then this"]) expect(timesSent(request, text)).toBe(1);
      expect(request.cache.uncachedBytes).toBeLessThan(4000);
      await expectNoGap(it, chat, before, after);
    }
    expect(a.refusals()).toEqual([]);
    expect(await statesOf(b)).toEqual(["lost", "serving", "serving"]);

    await a.start("inside");
    expect(await statesOf(b)).toEqual(["serving", "serving", "serving"]);
    for (const { chat, requests } of cases) {
      expect((await a.say(chat, "And back")).status).toBe("done");
      expect(requests().at(-1).cache.uncachedBytes).toBeLessThan(4000);
    }
  });

  test("a frozen server that comes back writes nothing of its old turn, ends its agent, and serves again", async () => {
    const it = await cluster({ servers: [child, {}], config: shortLease });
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
    await expect.poll(() => statesOf(b)).toEqual(["serving", "serving"]);
    expect(await a.messages(chat)).toEqual(messages);
    expect((await a.ended(cut)).status).toBe("interrupted");
    expect(how(await a.say(chat, "Afterwards"))).toBe("done delta/prefix_matched");
    expect(await promptsOf(a, chat)).toEqual(["Frozen", "Meanwhile", "Afterwards"]);
    expect(it.api.requests.at(-1).text.replace("echo Late result", "")).not.toContain("Late result");
    await expectNoGap(it, chat, events);
  });

  test("a server that is cut off ends its commands by itself, before any other takes the chat", async () => {
    const it = await cluster({ servers: 1, linked: true, config: shortLease });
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
    const it = await cluster({ servers: [{ linked: true }, {}], config: shortLease });
    const [a, b] = it.nodes;
    const chat = await a.chat(await a.project({ model: other }));
    // It reads no more of an answer that is larger than any buffer, and so is never idle.
    const stalled = await openPostgres(a.link.url);
    onTestFinished(stalled.close);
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

  test("one key sent to three servers at once starts one turn, and each chat gets only its own prompts", async () => {
    const it = await cluster();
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

  test("a shutdown lets a running turn finish, and the queue goes on elsewhere", async () => {
    const it = await cluster({ servers: 2 });
    const [a, b] = it.nodes;
    const project = await a.project();
    const chat = await a.chat(project);
    it.api.next(bash("echo $$ > pid; until [ -e go ]; do sleep 0.1; done"));
    const [running, queued] = [await a.send(chat, filler), await a.send(chat, "Queued")];
    await a.pidIn(project);
    const stopping = a.library.drain(AbortSignal.timeout(50_000)).then(() => a.stop());
    await expect.poll(() => statesOf(b)).toEqual(["draining", "serving"]);
    expect((await a.request("GET", "/readyz")).status).toBe(503);
    b.folder({ go: "" }, project.path);
    await stopping;

    expect((await b.ended(running)).status).toBe("done");
    expect(how(await b.ended(queued))).toBe("done rebuild/server_changed");
    expect(it.api.requests.at(-1).cache.uncachedBytes).toBeLessThan(4000);
    expect(await statesOf(b)).toEqual(["serving", "stopped"]);
  });
});
