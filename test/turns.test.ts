import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, claude, driveModes, how, install, other, timesSent } from "./harness/index.ts";

describe.each(driveModes)("in %s mode", (driveMode) => {
  const goesOn = driveMode === "session" ? "done delta/prefix_matched" : "done reattach/batch_mode";

  test("a chat works in its folder, and goes on with its history", async () => {
    const t = await install();
    const project = await t.project({ driveMode });
    const chat = await t.chat(project);
    t.api.next({ thinking: "A file is wanted.", text: "Writing it.", ...bash("echo kiwi > fruit.txt") }, "Written.");

    const first = await t.say(chat, "Write the codeword kiwi to a file");
    expect(how(first)).toBe("done bootstrap/new_chat");
    expect(first.reply).toBe("Written.");
    expect(first.usage.outputTokens).toBeGreaterThan(0);
    expect(readFileSync(join(project.path, "fruit.txt"), "utf8")).toBe("kiwi\n");
    const blocks = (await t.messages(chat)).flatMap(({ role, blocks }) => blocks.map(({ type }) => `${role} ${type}`));
    expect(blocks).toEqual([
      "user text",
      "assistant thinking",
      "assistant text",
      "assistant tool_call",
      "tool tool_result",
      "assistant text",
    ]);

    const second = await t.say(chat, "And now?");
    expect(how(second)).toBe(goesOn);
    expect(timesSent(t.lastRequest, "Write the codeword kiwi")).toBe(1);
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
    expect(second.usage.cacheReadTokens).toBeCloseTo(t.lastRequest.cache.readBytes / 4, -2);
    expect((await t.get(`/api/chats/${chat.id}`)).title).toBe("Write the codeword kiwi to a file");
    expect(t.refusals()).toEqual([]);
  });

  test("sends to a busy chat run in order and once, and a stop keeps the text so far", async () => {
    const t = await install();
    const chat = await t.chat(await t.project({ driveMode }));
    const sent = [];
    for (const word of ["alpha", "bravo", "charlie"]) sent.push(await t.send(chat, word));
    const turns = await Promise.all(sent.map(t.ended));

    expect(turns.map(({ reply }) => reply)).toEqual(["You said: alpha", "You said: bravo", "You said: charlie"]);
    expect(turns.slice(1).map(how)).toEqual([goesOn, goesOn]);
    expect(t.api.requests.map(({ prompt }) => prompt)).toEqual(["alpha", "bravo", "charlie"]);

    const events = await t.follow(`/api/chats/${chat.id}/events`);
    t.api.next({ text: "Half a thought", stall: "after" });
    await t.send(chat, "Think aloud");
    await expect.poll(events.text).toBe("Half a thought");

    const { turn } = await t.post(`/api/chats/${chat.id}/stop`);
    expect(turn).toMatchObject({ status: "stopped", reply: "Half a thought" });
    expect(how(await t.say(chat, "Go on"))).toBe(goesOn);
    expect(timesSent(t.lastRequest, "Half a thought")).toBe(1);
    expect(JSON.stringify(await t.messages(chat)).split("Half a thought")).toHaveLength(2);
  });
});

test("different chats run side by side", async () => {
  const t = await install();
  const project = await t.project();
  const [slow, quick] = [await t.chat(project, { model: other }), await t.chat(project, { model: other })];
  t.api.use(({ prompt }) => (prompt === "slow" ? { text: "Still going", stall: "after" } : undefined));
  const stalled = await t.send(slow, "slow");
  await expect.poll(() => t.api.requests.length).toBe(1);

  expect((await t.say(quick, "quick")).status).toBe("done");
  expect((await t.get(`/api/turns/${stalled.id}`)).status).toBe("running");
});

test("copies of a send that arrive at once start one turn, and another text under the key is refused", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  const send = (text) => t.request("POST", `/api/chats/${chat.id}/turns`, { text }, { "idempotency-key": "k1" });
  const copies = await Promise.all(Array.from({ length: 8 }, () => send("once")));
  expect(new Set(copies.map(({ body }) => body.id)).size).toBe(1);
  await t.ended(copies[0].body);
  await t.restart();

  expect((await send("once")).body).toMatchObject({ id: copies[0].body.id, status: "done" });
  expect(await send("twice")).toMatchObject({ status: 409, body: { detail: expect.stringContaining("k1") } });
  expect(t.api.requests).toHaveLength(1);
});

test("a queued turn can be edited or cancelled until it starts", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  t.api.next({ text: "Busy", stall: "after" });
  const running = await t.send(chat, "first");
  const [cancelled, edited] = [await t.send(chat, "never mind"), await t.send(chat, "tpyo")];
  await expect.poll(() => t.api.requests.length).toBe(1);

  expect(await t.post(`/api/turns/${cancelled.id}/stop`)).toMatchObject({
    status: "stopped",
    continuity: { attempts: 0 },
  });
  await t.patch(`/api/turns/${edited.id}`, { text: "typo" });
  expect((await t.request("PATCH", `/api/turns/${running.id}`, { text: "late" })).status).toBe(409);
  await t.post(`/api/turns/${running.id}/stop`);

  expect((await t.ended(edited)).reply).toBe("You said: typo");
  expect(t.lastRequest.text).not.toMatch(/never mind|tpyo/);
});

describe.each([claude, other])("steering %s", (model) => {
  async function newChat() {
    const t = await install();
    const chat = await t.chat(undefined, { model });
    t.api.use(() => "Fine.");
    async function steerDuring(reply, texts = ["Make it teal"]) {
      const { length } = t.api.requests;
      t.api.next(reply);
      const turn = await t.send(chat, "Paint it");
      await expect.poll(() => t.api.requests.length).toBe(length + 1);
      for (const text of texts) expect((await t.send(chat, text, { steer: true })).id).toBe(turn.id);
      return turn;
    }
    return { t, chat, steerDuring };
  }

  test("prompts that come while a tool runs or the last reply streams join the turn, and stand in the history once", async () => {
    const { t, chat, steerDuring } = await newChat();
    const streaming = (words) => ({ text: "word ".repeat(words), chunkDelayMs: 50 });
    const rounds = [
      [bash("sleep 1"), ["Make it teal"]],
      [streaming(20), ["Make it matt"]],
      [streaming(30), ["Make it red", "And glossy"]],
    ];
    const notSentOnce = (texts) => texts.filter((text) => timesSent(t.lastRequest, text) !== 1);
    let turn = null;
    for (const [reply, texts] of rounds) {
      turn = await t.ended(await steerDuring(reply, texts));
      expect([turn.status, turn.prompts.map(({ text }) => text)]).toEqual(["done", ["Paint it", ...texts]]);
      expect(notSentOnce(texts)).toEqual([]);
    }
    const prompts = (await t.messages(chat)).filter(({ role }) => role === "user");
    expect(prompts.map(({ blocks }) => blocks[0].text)).toEqual(rounds.flatMap(([, texts]) => ["Paint it", ...texts]));

    for (const next of [chat, await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id })]) {
      await t.say(next, "More");
      expect(notSentOnce(rounds.flatMap(([, texts]) => texts))).toEqual([]);
      expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
    }
  });

  test("a prompt that was meant for a turn is dropped with it by a retry", async () => {
    const { t, chat, steerDuring } = await newChat();
    const turn = await steerDuring({ text: "Hm", stall: "after" });
    await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: turn.id, text: "Leave it bare" }));
    expect(t.lastRequest.prompt).toBe("Leave it bare");
    expect(timesSent(t.lastRequest, "Make it teal")).toBe(0);
  });

  test("a prompt that the agent never took in gets a turn of its own", async () => {
    const { t, chat, steerDuring } = await newChat();
    await steerDuring({ text: "Hm", stall: "after" });
    await t.post(`/api/chats/${chat.id}/stop`);
    const [newest] = (await t.get(`/api/chats/${chat.id}/turns`)).items;
    expect(await t.ended(newest)).toMatchObject({ status: "done", prompts: [{ text: "Make it teal" }] });
    expect(timesSent(t.lastRequest, "Make it teal")).toBe(1);
  });
});
