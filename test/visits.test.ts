import { readFileSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import { bash, how, install, isRunning, other } from "./harness/index.ts";

const opus = "claude/claude-opus-4-5";
const marksOf = ({ body }) => JSON.stringify(body).match(/"cache_control":\{.*?\}/g);
const sizeOf = ({ cache }) => cache.readBytes + cache.uncachedBytes;
const noticesIn = (messages) => messages.flatMap(({ role, blocks }) => (role === "notice" ? blocks[0].text : []));

async function started(settings = {}, options = {}) {
  const t = await install(options);
  t.folder({ ".claude/settings.json": JSON.stringify(settings) }, t.home);
  const project = await t.project();
  const chat = await t.chat(project);
  await t.say(chat, `Begin. ${"Filler. ".repeat(1000)}`);
  let last = t.lastRequest;
  let calls = 0;

  /** Takes a turn whose calls have thinking and text between them. */
  function visit(steps, model = other) {
    const step = () => ({
      thinking: "Hm.",
      text: "Next.",
      toolCalls: [{ name: "Glob", input: { pattern: `call-${++calls}` } }],
    });
    t.api.next(...Array.from({ length: steps }, step), "Done.");
    return t.say(chat, "Your view?", { model });
  }
  /** Takes a turn on Claude, and says how it went on and how much of Claude's last request was sent again. */
  async function back(more = {}, to = chat) {
    const turn = await t.say(to, "Go on.", more);
    const resent = sizeOf(last) - t.lastRequest.cache.readBytes;
    last = t.lastRequest;
    return [how(turn), resent <= 0 ? "cached" : "missed", turn.continuity.cacheMiss?.reason].join(" ").trim();
  }
  return { t, project, chat, visit, back };
}

test("Claude finds its cache after one long visit after another, and sees every call", async () => {
  const { t, chat, visit, back } = await started();
  await visit(12);
  expect(await back()).toBe("done reattach/model_selected cached");
  const blocks = t.lastRequest.messages.flatMap(({ blocks }) => blocks);
  const count = (type) => blocks.filter((block) => block.type === type).length;
  expect([count("tool_call"), count("tool_result"), marksOf(t.lastRequest).length]).toEqual([12, 12, 4]);
  expect(await back()).toBe("done delta/prefix_matched cached");

  for (let turn = 0; turn < 10; turn++) await visit(0);
  await t.restart();
  expect(await back()).toBe("done reattach/model_selected cached");

  await visit(8, opus);
  expect(await back()).toBe("done reattach/model_changed cached");

  const fork = await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: (await visit(10)).id });
  expect(await back({}, fork)).toBe("done fork/tainted_fork cached");
  expect(t.refusals()).toEqual([]);
});

test("the mark has the binary's own lifetime, and one that is refused costs one retry", async () => {
  const { t, visit, back } = await started({ promptCacheTtl: "1h" });
  await visit(10);
  expect(await back()).toBe("done reattach/model_selected cached");
  expect(marksOf(t.lastRequest).map((mark) => mark.includes('"1h"'))).toEqual([true, true, true, true]);

  await visit(10);
  const refusal = {
    error: { status: 400, message: "A maximum of 4 blocks with cache_control may be provided. Found 5." },
  };
  t.api.use((request) => (marksOf(request).length > 3 ? refusal : undefined));
  expect(await back()).toBe("done reattach/model_selected missed lookback");
  const { continuity } = t.logs.findLast(({ msg }) => msg === "turn ended");
  const prompts = t.lastRequest.messages.flatMap(({ blocks }) => blocks).filter(({ text }) => text === "Go on.");
  expect([continuity.attempts, prompts.length]).toEqual([2, 2]);
});

test("only a chat's first image misses, however many follow", async () => {
  const { t, project, chat, back } = await started();
  const png = await sharp({ create: { width: 8, height: 8, channels: 3, background: "teal" } })
    .png()
    .toBuffer();
  const image = await t.post("/api/files?name=a.png", png);
  expect(await back({ files: [image] })).toBe("done delta/prefix_matched missed first_image");
  expect(await back({ files: Array(9).fill(image) })).toBe("done delta/prefix_matched cached");
  expect(await back({ files: Array(20).fill(image) })).toBe("done reattach/cache_mark_moved cached");
  await t.restart();
  expect(await back()).toBe("done reattach/session_shutdown cached");
  expect(marksOf(t.lastRequest)).toHaveLength(3);

  t.api.next(bash("echo $$ > pid; until [ -f open ]; do sleep 0.05; done"));
  const running = await t.send(chat, "Work.");
  await t.pidIn(project);
  const from = t.api.requests.length;
  await t.send(chat, "These too.", { files: Array(12).fill(image), steer: true });
  await t.send(chat, "And these.", { files: Array(20).fill(image), steer: true });
  t.folder({ open: "" }, project.path);
  await t.ended(running);
  await expect.poll(() => t.lastRequest.text.includes("And these.")).toBe(true);
  const [work, steered, own] = t.api.requests.slice(from - 1);
  expect([steered.text.includes("These too."), t.refusals()]).toEqual([true, []]);
  expect([steered.cache.readBytes, own.cache.readBytes]).toEqual([sizeOf(work), sizeOf(steered)]);
});

test("background commands outlive visits, and the chat names them once they must end", async () => {
  const { t, project, chat } = await started({}, { server: "child" });
  // The other provider's session now starts with the rewind as its cause, long after that has passed.
  const { id } = await t.say(chat, "Hello", { model: other });
  await t.post(`/api/chats/${chat.id}/rewind`, { beforeTurn: id });
  const serve = (name) => `sh -c 'echo $$ > ${name}; while echo up; do echo >> ${name}.log; sleep 0.2; done'`;
  t.api.next(bash(serve("first"), { run_in_background: true, description: "The dev server" }));
  await t.say(chat, "Serve it");
  t.api.next(bash(`${serve("second")} &`));
  await t.say(chat, "Serve it too", { model: other });
  await t.say(chat, "Back");
  for (const name of ["first", "second"]) {
    const lines = () => readFileSync(`${project.path}/${name}.log`).length;
    await expect.poll(lines).toBeGreaterThan(lines() + 1);
  }
  expect(noticesIn(await t.messages(chat))).toEqual([]);
  expect(t.lastRequest.text.slice(-2500)).toMatch(/left running.*The dev server/s);

  const pids = [await t.pidIn(project, "first"), await t.pidIn(project, "second")];
  await t.stop("SIGKILL");
  await t.start("inside");
  expect(noticesIn(await t.messages(chat))).toEqual([expect.stringMatching(/ended.*The dev server; sh -c/)]);
  await expect.poll(() => pids.filter(isRunning)).toEqual([]);

  t.api.next(bash(`${serve("third")} &`));
  await t.say(chat, "Again", { model: other });
  t.api.next({ error: { status: 400, message: "No." } });
  expect((await t.say(chat, "Fail", { model: other })).status).toBe("failed");
  const third = await t.pidIn(project, "third");
  expect(isRunning(third)).toBe(true);
  await t.patch(`/api/projects/${project.id}`, { userSetup: false });
  expect(noticesIn(await t.messages(chat)).slice(1)).toEqual([expect.stringContaining("> third")]);
  await expect.poll(() => isRunning(third)).toBe(false);

  t.api.next(bash(`${serve("fourth")} &`));
  await t.post(`/api/chats/${chat.id}/rewind`, { beforeTurn: (await t.say(chat, "Once more", { model: other })).id });
  expect(noticesIn(await t.messages(chat)).slice(2)).toEqual([expect.stringContaining("> fourth")]);
});

test("in the sandbox too, Claude's dev server outlives a visit", async () => {
  const t = await install();
  const project = await t.project({ sandbox: true });
  const chat = await t.chat(project);
  t.api.next(bash("sh -c 'while true; do echo >> log; sleep 0.2; done'", { run_in_background: true }));
  await t.say(chat, "Serve it");
  await t.say(chat, "Your view?", { model: other });
  await t.say(chat, "Back");
  const lines = () => readFileSync(`${project.path}/log`).length;
  await expect.poll(lines).toBeGreaterThan(lines() + 1);
  expect(noticesIn(await t.messages(chat))).toEqual([]);
});
