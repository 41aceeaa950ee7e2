import { describe, expect, test } from "vitest";
import { bash, claude, how, install, other, timesSent } from "./harness/index.ts";

async function threeTurns(settings = {}, model = claude) {
  const t = await install();
  const chat = await t.chat(await t.project(settings), { model });
  t.api.use(() => "Fine.");
  t.api.next({ thinking: "Hm.", text: "Looking.", ...bash("echo found") });
  const turns = [];
  for (const word of ["alpha", "bravo", "charlie"])
    turns.push(await t.say(chat, `<${word}> ${"Filler. ".repeat(500)}`));
  const path = `/api/chats/${chat.id}`;
  const promptsSent = () => t.lastRequest.text.match(/(?<=^<)(alpha|bravo|charlie|delta|echo)(?=>)/gm).join(" ");
  return { t, chat, turns, path, promptsSent };
}

const wasCached = (t) => t.lastRequest.cache.uncachedBytes < 2000;

test("a fork shares the cached prefix and leaves its parent alone, whether its agent is live or not", async () => {
  const { t, chat, turns, path, promptsSent } = await threeTurns();
  const fork = () => t.post(`${path}/fork`, { afterTurn: turns[1].id });
  const forks = [await fork(), await fork()];
  expect(forks[0]).toMatchObject({ forkedFrom: chat.id, projectId: chat.projectId });

  expect(how(await t.say(forks[0], "<delta>"))).toBe("done fork/tainted_fork");
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha bravo delta", true]);
  expect(how(await t.say(chat, "<echo>"))).toBe("done delta/prefix_matched");
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha bravo charlie echo", true]);

  await t.restart();
  expect(how(await t.say(forks[1], "<echo>"))).toBe("done fork/tainted_fork");
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha bravo echo", true]);
  expect(how(await t.say(chat, "<delta>"))).toBe("done reattach/session_shutdown");
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha bravo charlie echo delta", true]);
});

test("a rewind drops the later turns, which stay reachable, also after a restart", async () => {
  const { t, chat, turns, path, promptsSent } = await threeTurns();
  await t.post(`${path}/rewind`, { afterTurn: turns[0].id });
  const turn = await t.say(chat, "<delta>");
  expect([how(turn), turn.continuity.cacheMiss]).toEqual(["done fork/branch_diverged", null]);
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha delta", true]);
  expect(how(await t.say(chat, "More"))).toBe("done delta/prefix_matched");

  const { items } = await t.get(`${path}/branches`);
  expect(items).toMatchObject([
    { current: true, lastPrompt: "More" },
    { current: false, lastTurnId: turns[2].id },
  ]);
  await t.post(`${path}/rewind`, { afterEntry: items[1].headEntry });
  await t.restart();
  const back = await t.say(chat, "<echo>");
  expect([how(back), back.continuity.cacheMiss]).toEqual(["done fork/branch_diverged", null]);
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha bravo charlie echo", true]);
  expect((await t.get(`${path}/branches`)).items).toHaveLength(2);
});

test("in batch mode, a fork and a rewind are named as such, and keep the cache", async () => {
  const { t, chat, turns, path, promptsSent } = await threeTurns({ driveMode: "batch" }, other);
  const fork = await t.post(`${path}/fork`, { afterTurn: turns[0].id });
  expect(how(await t.say(fork, "<delta>"))).toBe("done fork/tainted_fork");
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha delta", true]);
  await t.post(`${path}/rewind`, { afterTurn: turns[0].id });
  expect(how(await t.say(chat, "<echo>"))).toBe("done fork/branch_diverged");
  expect([promptsSent(), wasCached(t)]).toEqual(["alpha echo", true]);
  expect(how(await t.say(chat, "More"))).toBe("done reattach/batch_mode");
});

test("after a rewind, a turn on another provider and a restart, Claude's turn still names the rewind", async () => {
  const { t, chat, turns, path, promptsSent } = await threeTurns();
  await t.post(`${path}/rewind`, { afterTurn: turns[0].id });
  await t.say(chat, "<delta>", { model: other });
  await t.restart();
  expect(how(await t.say(chat, "<echo>"))).toBe("done fork/branch_diverged");
  expect(promptsSent()).toBe("alpha delta echo");
});

describe.each([claude, other])("on %s", (model) => {
  test("a fork after any message gives a history that the API accepts", async () => {
    const { t, chat, path } = await threeTurns({}, model);
    const messages = (await t.messages(chat)).filter(({ turnId }, _, [first]) => turnId === first.turnId);
    expect(messages.length).toBeGreaterThan(3);
    for (const afterEntry of [null, ...messages.map(({ id }) => id)]) {
      const fork = await t.post(`${path}/fork`, { afterEntry });
      expect(how(await t.say(fork, "<delta>"))).toBe("done fork/tainted_fork");
      expect(timesSent(t.lastRequest, "<alpha>")).toBe(afterEntry ? 1 : 0);
      await t.delete(`/api/chats/${fork.id}`);
    }
    expect(t.refusals()).toEqual([]);
  });

  test("retry and edit replace a turn, even the first, and a repeated request does so once", async () => {
    const { t, turns, path, promptsSent } = await threeTurns({}, model);
    const retry = () => t.post(`${path}/retry`, { turn: turns[1].id }, { "idempotency-key": "r" });
    const copies = await Promise.all([retry(), retry()]);
    expect(copies[1].id).toBe(copies[0].id);
    const retried = await t.ended(copies[0]);
    expect([how(retried), promptsSent()]).toEqual(["done fork/branch_diverged", "alpha bravo"]);
    expect((await retry()).id).toBe(retried.id);

    const edited = await t.ended(await t.post(`${path}/retry`, { turn: turns[0].id, text: "<delta>" }));
    expect([how(edited), promptsSent()]).toEqual(["done fork/branch_diverged", "delta"]);
    expect((await t.get(`${path}/branches`)).items).toHaveLength(3);
  });

  test("while a later turn runs, a fork leaves it running and a rewind stops it and its queue", async () => {
    const { t, chat, turns, path, promptsSent } = await threeTurns({}, model);
    const events = await t.follow(`${path}/events`);
    t.api.next({ text: "Working", stall: "after" });
    const [running, queued] = [await t.send(chat, "<delta>"), await t.send(chat, "queued")];
    await expect.poll(events.text).toBe("Working");

    await t.say(await t.post(`${path}/fork`, { afterTurn: turns[0].id }), "<echo>");
    expect([promptsSent(), (await t.get(`/api/turns/${running.id}`)).status]).toEqual(["alpha echo", "running"]);
    expect((await t.request("POST", `${path}/fork`, { afterTurn: running.id })).status).toBe(409);

    await t.post(`${path}/rewind`, { afterTurn: turns[1].id });
    for (const turn of [running, queued]) expect((await t.ended(turn)).status).toBe("stopped");
    expect(how(await t.say(chat, "<echo>"))).toBe("done fork/branch_diverged");
    expect([promptsSent(), t.refusals()]).toEqual(["alpha bravo echo", []]);
  });
});

test("a point in another chat is refused, and nothing moves", async () => {
  const { t, chat, turns } = await threeTurns({}, other);
  const stranger = await t.chat(undefined, { model: other });
  await t.say(stranger, "Mine");
  const [{ id: afterEntry }] = await t.messages(chat);
  for (const action of ["fork", "rewind"]) {
    for (const point of [{ afterTurn: turns[0].id }, { beforeTurn: turns[0].id }, { afterEntry }, {}]) {
      expect((await t.request("POST", `/api/chats/${stranger.id}/${action}`, point)).status).toBe(400);
    }
  }
  expect(how(await t.say(stranger, "Still mine"))).toBe("done delta/prefix_matched");
});
