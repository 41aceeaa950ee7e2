import { existsSync, rmSync, statSync, writeFileSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { bash, how, install, timesSent } from "./harness/index.ts";

test("pruning spares live agents and recent chats, and costs a rebuild with the same bytes", async () => {
  const t = await install();
  const [idle, live] = [await t.chat(), await t.chat()];
  await t.say(idle, "Aardvark");
  await t.restart();
  const bytes = statSync(t.transcripts()[0]).size;
  await t.say(live, "Badger");

  expect(await t.post("/api/prunings", { idleDays: 1 })).toEqual({ transcripts: 0, bytes: 0 });
  expect(JSON.parse((await t.cli(["prune", "--json"])).stdout)).toEqual({ transcripts: 1, bytes });
  expect(how(await t.say(live, "Still here"))).toBe("done delta/prefix_matched");
  expect(how(await t.say(idle, "Back"))).toBe("done rebuild/transcript_missing");
  expect([timesSent(t.lastRequest, "You said: Aardvark"), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([1, true]);
});

test("a transcript may be deleted in mid-turn or under a live process", async () => {
  const t = await install();
  const chat = await t.chat();
  const deleteAll = () => {
    for (const path of t.transcripts()) rmSync(dirname(path), { recursive: true, maxRetries: 3 });
  };
  async function goOn(text) {
    const turn = await t.say(chat, text);
    const sent = ["You said: Aardvark", "marker-42", "Halfway done"].map((each) => timesSent(t.lastRequest, each));
    expect([sent, t.lastRequest.cache.uncachedBytes < 2000]).toEqual([[1, 1, 1], true]);
    return how(turn);
  }
  await t.say(chat, "Aardvark");
  t.api.next(bash("echo marker-$((6 * 7))"));
  t.api.use(({ toolResults }) => {
    if (toolResults.length === 0) return undefined;
    deleteAll();
    return "Halfway done";
  });
  expect((await t.say(chat, "Run it")).reply).toBe("Halfway done");
  expect(await goOn("Badger")).toBe("done delta/prefix_matched");
  await t.restart();
  expect(await goOn("Coyote")).toBe("done rebuild/transcript_diverged");
  deleteAll();
  expect([await goOn("Dingo"), t.refusals()]).toEqual(["done rebuild/transcript_missing", []]);
});

test("a plan outlasts pruning, and is still erased with its chat", async () => {
  const t = await install();
  const chat = await t.chat();
  t.api.next({ toolCalls: [{ name: "EnterPlanMode", input: {} }] }, "Planning.");
  await t.say(chat, "Plan");
  const [plan] = /\/\S+\/plans\/\S+\.md/.exec(t.lastRequest.text);
  await mkdir(dirname(plan), { recursive: true });
  writeFileSync(plan, "The plan");
  await t.restart();
  expect([(await t.library.prune()).transcripts, existsSync(plan)]).toEqual([1, true]);
  await t.delete(`/api/chats/${chat.id}`);
  await t.delete(`/api/trash/${chat.id}`);
  expect(existsSync(plan)).toBe(false);
});
