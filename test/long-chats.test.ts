import { readFileSync, rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { limits } from "../src/chat/limits.ts";
import { claude, how, install, other, timesSent } from "./harness/index.ts";
import { claudeSession, importChat } from "./history/transcripts.ts";

const isAskedToSummarise = ({ text }) => /Write the summary from which|create a detailed summary/.test(text);

const small = {
  api: { contextTokens: { scripted: 8000 } },
  config: { models: { [other]: { contextTokens: 8000 } } },
};

async function chatOn(model, options) {
  const t = await install(options);
  const chat = await t.chat(undefined, { model });
  t.api.use((request) => (isAskedToSummarise(request) ? "<summary>GIST: the user likes pears.</summary>" : "Fine."));
  const loseTranscripts = async () => {
    await t.stop();
    for (const path of model === claude ? t.transcripts() : []) rmSync(path);
    await t.start();
  };
  const roles = async () => (await t.messages(chat)).map(({ role }) => role);
  const summaries = () => t.api.requests.filter((request) => isAskedToSummarise(request) && !request.refusal).length;
  return { t, chat, loseTranscripts, roles, summaries };
}

describe.each([
  [claude, other],
  [other, claude],
])("on %s", (model, elsewhere) => {
  test("/compact is recorded and shown, survives a rebuild, and the log keeps everything", async () => {
    const { t, chat, loseTranscripts, roles } = await chatOn(model);
    await t.say(chat, `<first> ${"Filler. ".repeat(2000)}`);
    await t.say(chat, "<second>");
    expect((await t.say(chat, "/compact")).status).toBe("done");
    expect(await roles()).toContain("summary");

    const after = await t.say(chat, "<third>");
    expect(how(after)).toBe("done delta/prefix_matched");
    expect([timesSent(t.lastRequest, "GIST"), timesSent(t.lastRequest, "<first>")]).toEqual([1, 0]);
    await loseTranscripts();
    await t.say(chat, "<fourth>");
    expect([timesSent(t.lastRequest, "GIST"), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([1, true]);

    await t.say(chat, "<fifth>", { model: elsewhere });
    expect(["GIST", "<first>", "<third>"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 0, 1]);
    expect((await t.messages(chat))[0].blocks[0].text).toContain("<first>");
    expect(t.refusals()).toEqual([]);
  });

  test("/clear empties the model's context and not the chat, and a rewind undoes it", async () => {
    const { t, chat, loseTranscripts, roles } = await chatOn(model);
    const first = await t.say(chat, "<first>");
    await t.say(chat, "/clear");
    expect(how(await t.say(chat, "<second>"))).toBe("done delta/prefix_matched");
    const seen = () => ["<first>", "<second>"].map((text) => timesSent(t.lastRequest, text));
    expect(seen()).toEqual([0, 1]);

    await t.restart();
    expect(how(await t.say(chat, "Resumed"))).toBe("done reattach/session_shutdown");
    await loseTranscripts();
    await t.say(chat, "Rebuilt");
    expect([seen(), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([[0, 1], true]);
    await t.say(chat, "Elsewhere", { model: elsewhere });
    expect(seen()).toEqual([0, 1]);
    expect((await roles()).slice(0, 4)).toEqual(["user", "assistant", "user", "clear"]);

    await t.post(`/api/chats/${chat.id}/rewind`, { afterTurn: first.id });
    await t.say(chat, "Undone");
    expect(seen()).toEqual([1, 0]);
  });
});

test("Claude's own compaction joins the log, and the chat goes on as a delta", async () => {
  const { t, chat, roles, loseTranscripts } = await chatOn(claude);
  const turns = [];
  for (let part = 0; part < 6; part++) turns.push(await t.say(chat, `<part ${part}> ${"Filler. ".repeat(20_000)}`));
  expect(turns.slice(1).map(how)).toEqual(Array(5).fill("done delta/prefix_matched"));
  expect(await roles()).toContain("summary");
  expect(turns.map(({ continuity }) => continuity.cacheMiss?.reason).filter(Boolean)).toEqual(["summarised"]);

  await loseTranscripts();
  expect(how(await t.say(chat, "Short"))).toBe("done rebuild/transcript_missing");
  expect([timesSent(t.lastRequest, "<part 0>"), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([0, true]);
});

test("a history too long for a small model is summarised once for it, and Claude keeps all of it", async () => {
  const { t, chat, roles, summaries } = await chatOn(claude, small);
  for (let part = 0; part < 5; part++) await t.say(chat, `<part ${part}> ${"Filler. ".repeat(1200)}`);

  expect((await t.say(chat, "<small>", { model: other })).status).toBe("done");
  expect([timesSent(t.lastRequest, "GIST"), timesSent(t.lastRequest, "<part 0>")]).toEqual([1, 0]);
  const paidFor = summaries();
  await t.restart();
  await t.say(chat, "<small again>", { model: other });
  expect([summaries(), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([paidFor, true]);
  expect((await roles()).filter((role) => role === "summary")).toHaveLength(1);

  await t.say(chat, "<large>");
  expect(["GIST", "<part 0>", "<small again>"].map((text) => timesSent(t.lastRequest, text))).toEqual([0, 1, 1]);
  expect([t.lastRequest.cache.uncachedBytes < 2000, t.refusals()]).toEqual([true, []]);
});

test.each([other, "claude/claude-sonnet-5"])(
  "a history of several windows that grew on %s goes on in a smaller Claude",
  async (larger) => {
    const large = {
      api: { contextTokens: { scripted: 2e6 } },
      config: { models: { [other]: { contextTokens: 2e6 } } },
    };
    const { t, chat, roles, summaries } = await chatOn(larger, large);
    for (let part = 0; part < 8; part++) await t.say(chat, `<part ${part}> ${"Filler. ".repeat(30_000)}`);

    expect((await t.say(chat, "<claude>", { model: claude })).status).toBe("done");
    expect(["GIST", "<part 0>", "<claude>"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 0, 1]);
    expect(await roles()).toContain("summary");
    const paidFor = summaries();
    await t.restart();
    expect(how(await t.say(chat, "Again", { model: claude }))).toBe("done reattach/session_shutdown");
    expect([summaries(), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([paidFor, true]);
  },
);

test("a prompt that no summary can make fit fails with that cause, and can be replaced", async () => {
  const { t, chat } = await chatOn(claude);
  await t.say(chat, "<first>");
  const turn = await t.say(chat, "Huge. ".repeat(200_000));
  expect(turn).toMatchObject({ status: "failed", error: { detail: expect.stringContaining("window") } });
  const retried = await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: turn.id, text: "Small" }));
  expect([retried.status, timesSent(t.lastRequest, "<first>")]).toEqual(["done", 1]);
});

test("a transcript that is rebuilt after several compactions leaves out the oldest part, and the cache holds", async () => {
  const { t, chat, loseTranscripts } = await chatOn(claude);
  for (const [part, model] of [claude, other, claude].entries()) {
    await t.say(chat, `<part ${part}> ${"Filler. ".repeat(500)}`, { model });
    await t.say(chat, "/compact", { model: claude });
  }
  await t.say(chat, "<last>");
  await loseTranscripts();
  expect(how(await t.say(chat, "Again"))).toBe("done rebuild/transcript_missing");
  expect([timesSent(t.lastRequest, "<last>"), t.lastRequest.cache.uncachedBytes < 1000]).toEqual([1, true]);
  expect(readFileSync(t.transcripts()[0], "utf8")).not.toContain("<part 0>");
});

test("of an imported chat that is far longer than any window, the newest part is summarised, and says so", async () => {
  const { contextChars } = limits;
  onTestFinished(() => void Object.assign(limits, { contextChars }));
  Object.assign(limits, { contextChars: 160_000 });
  const { t, summaries } = await chatOn(other, small);
  const session = claudeSession();
  const filler = "Filler. ".repeat(limits.contextChars / 8 / 40);
  for (let part = 0; part < 50; part++) session.exchange(`<part ${part}>`, filler);
  const chat = await importChat(t, session.exchange("<newest>", "ok"));
  expect((await t.say(chat, "Go on", { model: other })).status).toBe("done");

  const wasSent = (text) => t.api.requests.some((request) => request.text.includes(text));
  expect(["<part 5>", "<part 15>"].map(wasSent)).toEqual([false, true]);
  expect(["GIST", "oldest part is left out", "<newest>"].map((text) => timesSent(t.lastRequest, text))).toEqual([
    1, 1, 1,
  ]);
  const paidFor = summaries();
  await t.say(chat, "Again", { model: other });
  expect([summaries(), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([paidFor, true]);
});
