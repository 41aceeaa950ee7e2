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

  test("sends to a busy chat run in order, each once", async () => {
    const t = await install();
    const chat = await t.chat(await t.project({ driveMode }));
    const sent = [];
    for (const word of ["alpha", "bravo", "charlie"]) sent.push(await t.send(chat, word));
    const turns = await Promise.all(sent.map(t.ended));

    expect(turns.map(({ reply }) => reply)).toEqual(["You said: alpha", "You said: bravo", "You said: charlie"]);
    expect(turns.slice(1).map(how)).toEqual([goesOn, goesOn]);
    expect(t.api.requests.map(({ prompt }) => prompt)).toEqual(["alpha", "bravo", "charlie"]);
  });

  test("a stop keeps the text so far, and the chat goes on", async () => {
    const t = await install();
    const chat = await t.chat(await t.project({ driveMode }));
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
  const [slow, quick] = [await t.chat(project), await t.chat(project)];
  t.api.use(({ prompt }) => (prompt === "slow" ? { text: "Still going", stall: "after" } : undefined));
  const stalled = await t.send(slow, "slow");
  await expect.poll(() => t.api.requests.length).toBe(1);

  expect((await t.say(quick, "quick")).status).toBe("done");
  expect((await t.get(`/api/turns/${stalled.id}`)).status).toBe("running");
});

test("copies of a send that arrive at once start one turn, and another text under the key is refused", async () => {
  const t = await install();
  const chat = await t.chat();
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
  const chat = await t.chat();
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
  async function steerDuring(reply) {
    const t = await install();
    const project = await t.project();
    const chat = await t.chat(project, { model });
    t.api.next(reply);
    t.api.use(() => "Fine.");
    const turn = await t.send(chat, "Paint it");
    await expect.poll(() => t.api.requests.length).toBe(1);
    const steered = await t.send(chat, "Make it teal", { steer: true });
    expect(steered.id).toBe(turn.id);
    return { t, chat, turn };
  }

  test.each([
    ["a tool runs", bash("sleep 1")],
    ["the last reply streams", { text: "word ".repeat(20), chunkDelayMs: 50 }],
  ])("a prompt that comes while %s joins the turn, and stands in the history once", async (_, reply) => {
    const { t, chat, turn } = await steerDuring(reply);
    expect(await t.ended(turn)).toMatchObject({
      status: "done",
      prompts: [{ text: "Paint it" }, { text: "Make it teal" }],
    });
    expect(timesSent(t.lastRequest, "Make it teal")).toBe(1);
    const prompts = (await t.messages(chat)).filter(({ role }) => role === "user");
    expect(prompts.map(({ blocks }) => blocks[0].text)).toEqual(["Paint it", "Make it teal"]);

    const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id });
    await t.say(fork, "More");
    expect(timesSent(t.lastRequest, "Make it teal")).toBe(1);
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  });

  test("several prompts during the last reply each reach the model once", async () => {
    const { t, chat, turn } = await steerDuring({ text: "word ".repeat(30), chunkDelayMs: 50 });
    await t.send(chat, "And glossy", { steer: true });
    expect((await t.ended(turn)).status).toBe("done");
    await t.say(chat, "More");
    expect(["Make it teal", "And glossy"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 1]);
  });

  test("a prompt that was meant for a turn is dropped with it by a retry", async () => {
    const { t, chat, turn } = await steerDuring({ text: "Hm", stall: "after" });
    await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: turn.id, text: "Leave it bare" }));
    expect(t.lastRequest.prompt).toBe("Leave it bare");
    expect(timesSent(t.lastRequest, "Make it teal")).toBe(0);
  });

  test("a prompt that the agent never took in gets a turn of its own", async () => {
    const { t, chat } = await steerDuring({ text: "Hm", stall: "after" });
    await t.post(`/api/chats/${chat.id}/stop`);
    const [newest] = (await t.get(`/api/chats/${chat.id}/turns`)).items;
    expect(await t.ended(newest)).toMatchObject({ status: "done", prompts: [{ text: "Make it teal" }] });
    expect(timesSent(t.lastRequest, "Make it teal")).toBe(1);
  });
});
