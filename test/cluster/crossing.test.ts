import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { calls, familyOf, selfDriving, whenAsked } from "../agents/clients.ts";
import { faultsOf } from "../automation/steps.ts";
import { bash, how, isRunning, other, timesSent } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { cluster, expectNoGap, filler, promptsOf, sharedCluster } from "./steps.ts";

const untilGo = bash("echo $$ > pid; until [ -e go ]; do sleep 0.1; done");

/** With signals, rounds are too rare to do their work for them. Without, rounds do it all. */
const ways = [
  ["by signals", { leaseSeconds: 3600, dropsSignals: false }],
  ["with every signal lost", { leaseSeconds: 5, dropsSignals: true }],
];

describe.skipIf(!hasPostgres).each(ways)(
  "a chat that runs on another server, %s",
  (_, { leaseSeconds, dropsSignals }) => {
    const it = sharedCluster({ servers: 2, linked: dropsSignals, config: { cluster: { leaseSeconds } } });

    async function twoServers(settings) {
      if (dropsSignals) for (const { link } of it.nodes) link.dropsSignals = true;
      const [a, b] = it.nodes;
      const project = await a.project(settings);
      return { a, b, project, chat: await b.chat(project) };
    }

    test("takes its turns, steering, approvals and stops, and shows its events", async () => {
      const { a, b, project, chat } = await twoServers({ permissions: "ask" });
      const events = await b.follow(`/api/chats/${chat.id}/events`);
      await a.say(chat, "First");
      it.api.next(untilGo, "Teal it is.");
      const turn = await b.send(chat, "Paint it");
      await b.post(`/api/approvals/${(await b.approval(chat)).id}`, { decision: "allow" });
      await b.pidIn(project);
      expect((await b.send(chat, "Make it teal", { steer: true })).id).toBe(turn.id);
      await expect.poll(() => it.sql("select * from asks")).toEqual([]);
      b.folder({ go: "" }, project.path);
      expect(how(await b.ended(turn))).toBe("done delta/prefix_matched");
      expect(timesSent(it.api.requests.at(-1), "Make it teal")).toBe(1);
      expect(await it.holder(chat)).toBe(a);

      it.api.next({ text: "So far", stall: "after" });
      const stalled = await b.send(chat, "Stall");
      await expect.poll(async () => (await b.get(`/api/turns/${stalled.id}`)).reply).toBe("So far");
      // A turn that is cancelled reports the same plan, wherever it was sent and is stopped.
      for (const [sender, stopper] of [
        [a, a],
        [a, b],
        [b, b],
      ]) {
        const { id } = await sender.send(chat, "Never");
        expect(how(await stopper.post(`/api/turns/${id}/stop`))).toBe("stopped delta/prefix_matched");
      }
      const joiner = await b.follow(`/api/chats/${chat.id}/events`);
      await expect.poll(joiner.text).toBe("So far");
      expect(await b.post(`/api/chats/${chat.id}/stop`)).toMatchObject({ turn: { id: stalled.id, status: "stopped" } });
      await expectNoGap(it, chat, events);
      expect(b.link?.dropped > 0).toBe(dropsSignals);
      expect(it.nodes.flatMap(faultsOf)).toEqual([]);
    });

    test("is rewound in mid-turn, and erased from that server's disk", async () => {
      const { a, b, project, chat } = await twoServers();
      const transcripts = () =>
        it.nodes.flatMap((node) => (existsSync(join(node.dataFolder, "claude")) ? node.transcripts() : []));
      const ofOtherChats = transcripts();
      const first = await a.say(chat, filler);
      it.api.next(untilGo);
      const running = await a.send(chat, "Dropped");
      const pid = await a.pidIn(project);
      const retried = await b.post(`/api/chats/${chat.id}/retry`, { turn: running.id, text: "Instead" });

      expect((await a.ended(running)).status).toBe("stopped");
      expect(isRunning(pid)).toBe(false);
      expect(how(await a.ended(retried))).toBe("done fork/branch_diverged");
      expect(it.api.requests.at(-1).text).not.toContain("Dropped");
      expect(it.api.requests.at(-1).cache.uncachedBytes).toBeLessThan(4000);
      await a.post(`/api/chats/${chat.id}/rewind`, { afterTurn: first.id });
      await a.say(chat, "Again");
      expect(await promptsOf(b, chat)).toEqual([filler.slice(0, 30), "Again"]);

      const events = await a.follow(`/api/chats/${chat.id}/events`);
      await b.delete(`/api/projects/${project.id}`);
      await expect.poll(() => events.seen.at(-1).type).toBe("erased");
      await expect.poll(transcripts).toEqual(ofOtherChats);
      expect(it.nodes.flatMap(faultsOf)).toEqual([]);
    });

    test("is held to narrower permissions at once, and to a budget", async () => {
      const { a, b, project, chat } = await twoServers({ model: other });
      it.api.next(untilGo, bash("touch second"));
      const turn = await a.send(chat, "Go");
      await a.pidIn(project);
      await b.patch(`/api/projects/${project.id}`, { permissions: "ask" });
      b.folder({ go: "" }, project.path);
      await b.post(`/api/approvals/${(await b.approval(chat)).id}`, { decision: "deny" });
      expect((await b.ended(turn)).status).toBe("done");
      expect(existsSync(join(project.path, "second"))).toBe(false);

      await b.patch("/api/budget", { dayUsd: 5 });
      await expect.poll(() => a.get("/api/budget")).toMatchObject({ dayUsd: 5 });
    });
  },
);

describe.skipIf(!hasPostgres)("a client of another server", () => {
  test("narrows a child's running turn through its parent, and a moved turn through its old project", async () => {
    const it = await cluster({ servers: 2 });
    const [a, b] = it.nodes;
    const project = await selfDriving(a, {}, { model: other });
    const parent = await a.chat(project);
    whenAsked(it, { Delegate: calls(["create_chat", { text: "Do the work" }]), "Do the work": untilGo });
    const otherThan = async (chat) => ((await it.holder(chat)) === a ? b : a);
    await a.say(parent, "Delegate");
    await a.pidIn(project);
    const child = (await familyOf(a, parent)).chats[1];
    await (await otherThan(child)).patch(`/api/chats/${parent.id}`, { permissions: "ask" });
    it.api.next(bash("touch second"));
    b.folder({ go: "" }, project.path);
    expect((await b.approval(child)).request.input.command).toBe("touch second");

    const from = await a.project({ model: other });
    const moved = await a.chat(from);
    it.api.next(untilGo, bash("touch third"));
    await a.send(moved, "Go");
    await a.pidIn(from);
    await a.post(`/api/chats/${moved.id}/move`, { projectId: project.id });
    await (await otherThan(moved)).patch(`/api/projects/${from.id}`, { permissions: "ask" });
    b.folder({ go: "" }, from.path);
    expect((await b.approval(moved)).request.input.command).toBe("touch third");
  });

  test("gets a reply's text in pieces and once, and sees lists change until its token is revoked", async () => {
    const it = await cluster({ servers: 2 });
    const [a, b] = it.nodes;
    const token = await a.post("/api/tokens", { name: "Reader" });
    const signal = new AbortController().signal;
    const lists = await b.follow("/api/events");
    const chat = await a.chat(await a.project({ model: other }));
    const events = await b.follow(`/api/chats/${chat.id}/events`);
    const text = Array.from({ length: 30 }, (_, index) => `word${index}`).join(" ");
    it.api.next({ text, chunkDelayMs: 30, stall: "after" });
    await a.send(chat, "Count");

    await expect.poll(events.text).toBe(text);
    expect(events.seen.filter(({ type }) => type === "delta").length).toBeGreaterThan(1);
    await expect.poll(() => lists.seen.at(-1)).toMatchObject({ type: "chat", chat: { id: chat.id, title: "Count" } });
    expect(lists.seen[0]).toMatchObject({ type: "project" });

    const held = (await b.library.tokens.accessOf(token.secret)).whileValid(signal);
    await a.delete(`/api/tokens/${token.id}`);
    await expect.poll(() => held.aborted).toBe(true);
  });
});
