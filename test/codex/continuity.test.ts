import { appendFileSync, copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { codex, command, installWithCodex, olderCodex } from "../harness/codex.ts";
import { bash, claude, how, timesSent } from "../harness/index.ts";
import { fixtures, importPath, lacksRealTranscripts, realTranscripts } from "../history/transcripts.ts";

const threadsOf = (t) =>
  readdirSync(join(t.dataFolder, "codex")).map((name) => join(t.dataFolder, "codex", name, "thread.jsonl"));

/** The last request begins with every byte of an earlier one, under the same cache key, and adds little. */
function expectToExtend(t, { body: before }) {
  const { body, cache } = t.lastRequest;
  const start = ({ tools, prompt_cache_key, input }) =>
    JSON.stringify([tools, prompt_cache_key, input.slice(0, before.input.length)]);
  expect(start(body)).toBe(start(before));
  expect(cache.uncachedBytes).toBeLessThan(1500);
  expect(t.refusals()).toEqual([]);
}

test("a kill, a lost file, a visit to Claude, a fork and a rewind each send the same bytes and what is new", async () => {
  const t = await installWithCodex({ server: "child" });
  const chat = await t.chat(await t.project({ instructions: "Answer in haiku." }));
  t.api.next({ thinking: "Let me look.", ...command("echo plum") }, { thinking: "Seen.", text: "A plum." });
  const first = await t.say(chat, "Which fruit? \u2028 \ud83d");
  expect([how(first), first.reply, timesSent(t.lastRequest, "plum")]).toEqual([
    "done bootstrap/new_chat",
    "A plum.",
    2,
  ]);
  expect(t.lastRequest.system).toContain("Answer in haiku.");
  const afterFirst = t.lastRequest;
  let before = afterFirst;
  const goesOn = async (target, expected) => {
    expect(how(await t.say(target, "Go on"))).toBe(expected);
    expectToExtend(t, before);
    before = t.lastRequest;
  };

  await goesOn(chat, "done delta/prefix_matched");
  await t.stop("SIGKILL");
  appendFileSync(threadsOf(t)[0], '{"timestamp":"torn');
  await t.start("inside");
  await goesOn(chat, "done reattach/server_restarted");
  rmSync(threadsOf(t)[0]);
  await goesOn(chat, "done rebuild/transcript_missing");

  t.api.next(bash("echo quince"), "A quince.");
  expect(how(await t.say(chat, "And you?", { model: claude }))).toBe("done rebuild/model_selected");
  expect([timesSent(t.lastRequest, "plum"), timesSent(t.lastRequest, "environment_context")]).toEqual([3, 0]);
  await goesOn(chat, "done reattach/model_selected");
  expect(t.lastRequest.messages.flatMap(({ blocks }) => blocks).slice(-4, -1)).toMatchObject([
    { type: "tool_call", name: "Bash", input: { command: "echo quince" } },
    { type: "tool_result", text: "quince" },
    { type: "text", text: "A quince." },
  ]);

  const { items: turns } = await t.get(`/api/chats/${chat.id}/turns`);
  await goesOn(await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turns[0].id }), "done fork/tainted_fork");
  await t.post(`/api/chats/${chat.id}/rewind`, { afterTurn: first.id });
  before = afterFirst;
  await goesOn(chat, "done fork/branch_diverged");
  expect(timesSent(t.lastRequest, "Go on")).toBe(1);
});

test("in batch mode, a damaged thread, new instructions and another model are each named, and lose nothing", async () => {
  const t = await installWithCodex();
  const project = await t.project({ driveMode: "batch" });
  const chat = await t.chat(project, { model: olderCodex });
  t.api.next({ toolCalls: [{ name: "exec_command", input: { cmd: "echo plum" } }] });
  await t.say(chat, "One");
  const before = t.lastRequest;
  expect(before.toolResults[0].text).toContain("plum");
  const [thread] = threadsOf(t);
  writeFileSync(thread, `\ufeff${readFileSync(thread, "utf8").replaceAll("\n", "\r\n\r\n")}`);
  expect(how(await t.say(chat, "Two"))).toBe("done reattach/batch_mode");
  writeFileSync(thread, readFileSync(thread, "utf8").replaceAll("plum", "pear"));
  expect(how(await t.say(chat, "Three"))).toBe("done rebuild/transcript_diverged");
  await t.patch(`/api/projects/${project.id}`, { instructions: "Answer in haiku." });
  expect(how(await t.say(chat, "Four"))).toBe("done reattach/system_prompt_changed");
  expectToExtend(t, before);
  expect(t.lastRequest.text).toContain("Answer in haiku.");
  expect(how(await t.say(chat, "Five", { model: codex }))).toBe("done reattach/model_changed");
  expect([t.lastRequest.model, timesSent(t.lastRequest, "You said: Three")]).toEqual(["gpt-6.2-sol", 1]);
  await expect.poll(() => readdirSync(dirname(threadsOf(t)[0]))).toEqual(["thread.jsonl"]);
});

test("a stop in mid-reply, after reasoning, leaves a thread that the API accepts", async () => {
  const t = await installWithCodex();
  const chat = await t.chat();
  const stream = await t.follow(`/api/chats/${chat.id}/events`);
  t.api.next({ thinking: "Hm.", text: "Half a", stall: "after" });
  const turn = await t.send(chat, "Tell me");
  await expect.poll(stream.text).toBe("Half a");
  await t.post(`/api/chats/${chat.id}/stop`);
  expect(await t.ended(turn)).toMatchObject({ status: "stopped", reply: "Half a" });
  const before = t.lastRequest;
  expect(how(await t.say(chat, "Go on"))).toBe("done reattach/tainted_abort");
  expectToExtend(t, before);
  expect([timesSent(t.lastRequest, "Half a"), timesSent(t.lastRequest, "Tell me")]).toEqual([1, 1]);
});

test("/compact and /clear hold for a rebuilt thread, and the summary serves other providers too", async () => {
  const t = await installWithCodex();
  const chat = await t.chat();
  t.api.next("Long reply.", "The gist.");
  await t.say(chat, "One");
  expect(await t.say(chat, "/compact")).toMatchObject({ status: "done", reply: "" });
  expect((await t.messages(chat)).map(({ role }) => role)).toEqual(["user", "assistant", "user", "summary"]);
  const turn = await t.say(chat, "Two");
  const before = t.lastRequest;
  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id });
  await t.say(fork, "Three");
  expectToExtend(t, before);
  const holds = () => ["Long reply.", "The gist.", "/compact"].map((text) => timesSent(t.lastRequest, text));
  expect(holds()).toEqual([0, 1, 0]);
  await t.say(fork, "Four", { model: "openai/gpt-5" });
  expect(holds()).toEqual([0, 1, 0]);

  expect((await t.say(chat, "/clear")).status).toBe("done");
  expect(how(await t.say(chat, "Afresh"))).toBe("done delta/prefix_matched");
  expect([holds(), timesSent(t.lastRequest, "Two")]).toEqual([[0, 0, 0], 0]);
});

test("a history of several windows is summarised before Codex gets it", async () => {
  const t = await installWithCodex({ config: { models: { [codex]: { contextTokens: 30_000 } } } });
  const chat = await t.chat(undefined, { model: "openai/gpt-5" });
  t.api.use(({ prompt }) => (prompt.startsWith("Below is the start") ? "The gist." : undefined));
  t.api.next("word ".repeat(40_000));
  await t.say(chat, "Ramble");
  await t.say(chat, "Short");
  expect(how(await t.say(chat, "Go on", { model: codex }))).toBe("done rebuild/model_selected");
  const counts = ["The gist.", "word word", "Go on"].map((text) => timesSent(t.lastRequest, text));
  expect(counts).toEqual([1, 0, 1]);
});

test("a history that the API refuses is pasted as prose, as the last resort", async () => {
  const t = await installWithCodex();
  const chat = await t.chat();
  await t.say(chat, "The codeword is kiwi", { model: "openai/gpt-5" });
  t.api.next({ error: { status: 400, message: "Invalid 'input[1].call_id'." } });
  expect(how(await t.say(chat, "Go on"))).toBe("done flatten/rebuild_rejected");
  expect(t.lastRequest.text).toContain("User: The codeword is kiwi");
  const before = t.lastRequest;
  rmSync(threadsOf(t)[0]);
  expect(how(await t.say(chat, "And on"))).toBe("done rebuild/transcript_missing");
  expectToExtend(t, before);
});

test("an imported chat goes on with the bytes that Codex sent before", async () => {
  const elsewhere = await installWithCodex();
  const project = await elsewhere.project();
  elsewhere.api.next({ thinking: "Let me look.", ...command("echo plum") });
  await elsewhere.say(await elsewhere.chat(project), "Which fruit?");
  const t = await installWithCodex({ config: { defaultModel: claude } });
  const file = join(t.folder(), "rollout.jsonl");
  copyFileSync(threadsOf(elsewhere)[0], file);

  const [chat] = (await importPath(t, file)).chats;
  expect(await t.say(chat, "Go on")).toMatchObject({
    model: codex,
    continuity: { kind: "rebuild", reason: "imported" },
  });
  const [before, now] = [elsewhere, t].map(({ lastRequest }) => lastRequest.body);
  expect(JSON.stringify(now.input.slice(0, before.input.length))).toBe(JSON.stringify(before.input));
  expect([now.prompt_cache_key, now.input.length]).toEqual([before.prompt_cache_key, before.input.length + 2]);
});

test("reasoning that was encrypted for another account is left out, once, and the chat says so", async () => {
  const t = await installWithCodex();
  const [chat] = (await importPath(t, join(fixtures, "codex.jsonl"))).chats;
  expect(how(await t.say(chat, "And the roses?"))).toBe("done rebuild/imported");
  expect(t.lastRequest.toolResults).toEqual([]);
  expect(["tulips: Tuesday", "And the roses?"].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 1]);
  expect(JSON.stringify(await t.messages(chat))).toContain("encrypted for another account");
  const before = t.lastRequest;
  t.api.requests.length = 0;
  await t.restart();
  expect(how(await t.say(chat, "Go on"))).toBe("done reattach/session_shutdown");
  rmSync(threadsOf(t)[0]);
  await t.say(chat, "And on");
  expectToExtend(t, before);
});

describe.skipIf(lacksRealTranscripts())("real transcripts", () => {
  test("each Codex chat goes on with Codex, with every prompt and reply", async () => {
    const t = await installWithCodex();
    const { chats } = await importPath(t, join(realTranscripts, "codex"));
    expect(chats.length).toBeGreaterThan(5);
    for (const chat of chats) {
      const said = (await t.messages(chat)).filter(({ role }) => role === "user" || role === "assistant");
      const texts = said.flatMap(({ blocks }) => blocks.flatMap(({ type, text }) => (type === "text" ? text : [])));
      expect(how(await t.say(chat, "Go on"))).toBe("done rebuild/imported");
      expect(texts.filter((text) => !t.lastRequest.text.includes(text))).toEqual([]);
    }
  });
});
