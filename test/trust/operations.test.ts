import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { bash, claude, how, install, other, startInstallation, timesSent } from "../harness/index.ts";
import { lowerLimits } from "./lower-limits.ts";

test("SIGTERM lets a running turn finish, starts no other, and cuts one that outlasts the stated time", async () => {
  const t = await install({ server: "child", config: { drainSeconds: 5 } });
  const project = await t.project();
  const [quick, endless] = [await t.chat(project, { model: other }), await t.chat(project, { model: other })];
  const replies = { quick: bash("echo $$ > pid; until [ -f go ]; do sleep 0.02; done"), endless: { stall: "before" } };
  t.api.use(({ prompt, toolResults }) => (toolResults.length > 0 ? undefined : replies[prompt]));
  const turns = [await t.send(endless, "endless"), await t.send(quick, "quick"), await t.send(quick, "later")];
  await t.pidIn(project);

  const stopping = t.stop("SIGTERM");
  await expect.poll(() => t.logs.join("")).toContain("waiting for running turns");
  writeFileSync(join(project.path, "go"), "");
  await stopping;
  expect(t.api.requests.map(({ prompt }) => prompt)).not.toContain("later");
  await t.start("inside");
  const ended = await Promise.all(turns.map(t.ended));
  expect(ended.map(({ status }) => status)).toEqual(["interrupted", "done", "done"]);
});

describe("a full disk", () => {
  let t = null;
  beforeAll(async () => {
    t = await startInstallation({ database: "sqlite", server: "child" });
    return t.close;
  });

  test.each([claude, other])(
    "refuses sends and holds a turn on %s, and all goes on once there is room",
    async (model) => {
      const chat = await t.chat(undefined, { model });
      await t.say(chat, "Warm up");
      const events = await t.follow(`/api/chats/${chat.id}/events`);
      const limitFiles = (bytes) => execFileSync("prlimit", [`--pid=${t.pid}`, `--fsize=${bytes}:`]);
      t.api.next({ text: "A reply with no room", chunkDelayMs: 300 });
      const held = await t.send(chat, "Fill it");
      // Any sooner, and the prompt's own record might be what waits, with the text behind it.
      await expect.poll(events.text).not.toBe("");
      limitFiles(statSync(join(t.dataFolder, "throughline.db-wal")).size);
      await expect.poll(events.text).toBe("A reply with no room");

      const { status, body } = await t.request("POST", `/api/chats/${chat.id}/turns`, { text: "Refused" });
      expect([status, body.detail]).toEqual([503, expect.stringContaining("disk is full")]);
      expect((await t.get(`/api/turns/${held.id}`)).status).toBe("running");
      limitFiles("unlimited");
      expect(await t.ended(held)).toMatchObject({ status: "done", reply: "A reply with no room" });
      expect(how(await t.say(chat, "And now"))).toBe("done delta/prefix_matched");
      expect([timesSent(t.lastRequest, "A reply with no room"), timesSent(t.lastRequest, "Refused")]).toEqual([1, 0]);
      expect((await t.post("/api/verifications")).ok).toBe(true);
    },
  );
});

test.each(["from the prompt on", "for one step", "from the last reply on"])(
  "what Claude could not write to its transcript, %s, is in the history all the same",
  async (when) => {
    const t = await install();
    const chat = await t.chat();
    t.api.next("First reply");
    await t.say(chat, "First prompt");
    const [file] = t.transcripts();
    const fill = `sleep 0.3; mv ${file} ${file}.kept; ln -s /dev/full ${file}`;
    const free = `sleep 0.3; mv ${file}.kept ${file}`;
    const shell = (command) => execFileSync("sh", ["-c", command]);
    const steps = { "for one step": [fill, free], "from the last reply on": ["true", fill] }[when] ?? ["true", "true"];
    if (when === "from the prompt on") shell(fill);
    t.api.next(...steps.map((step, index) => bash(`${step}; echo out$((${index} + 1))`)), "Second reply");
    expect((await t.say(chat, "Second prompt")).reply).toBe("Second reply");
    if (when !== "for one step") shell(free);

    expect(how(await t.say(chat, "Third prompt"))).toBe("done rebuild/transcript_diverged");
    expect([t.lastRequest.text.match(/(First|Second|Third) (prompt|reply)|out[12]/g).join(), t.refusals()]).toEqual([
      "First prompt,First reply,Second prompt,out1,out2,Second reply,Third prompt",
      [],
    ]);
    expect(how(await t.say(chat, "Fourth"))).toBe("done delta/prefix_matched");
  },
);

test("a reader that falls far behind holds few events in memory, and still gets each one once", async () => {
  const t = await install();
  const chat = await t.chat();
  const [slow, keen] = [0, 1].map(() => t.library.chats.follow(chat.id, 1, new AbortController().signal));
  const [published, read] = [[], []];
  for (let count = 0; count < 4 * limits.storedEventBacklog; count++) {
    const next = (count < 2 ? [keen, slow] : [keen]).map((reader) => reader.next());
    await new Promise(setImmediate);
    await t.library.chats.change(chat.id, { title: `Title ${count}` });
    const [live, taken] = await Promise.all(next);
    published.push(live.value);
    if (taken) read.push(taken.value);
  }
  while (read.length < published.length) read.push((await slow.next()).value);
  expect(read).toEqual(published);
  // One that was held in memory is the very object that was published.
  expect(read.filter((event) => published.includes(event))).toHaveLength(2);
});

test("a client that takes nothing is dropped, and can resume", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  t.api.next({ stall: "before" });
  await t.send(chat, "Hold the queue");
  for (let count = 0; count < 8; count++) await t.send(chat, "x".repeat(3_000_000));
  const restoreLimits = lowerLimits({ keepAliveMs: 200, silentStreamMs: 500, streams: 1 });
  const headers = { authorization: `Bearer ${t.token}` };
  const [stream] = await once(request(`${t.url}/api/chats/${chat.id}/events`, { headers }).end(), "response");
  stream.on("error", () => {});
  // Another stream is let in only once this one has been dropped.
  await expect.poll(async () => (await fetch(`${t.url}/api/events`, { headers })).status).toBe(200);
  restoreLimits();

  const again = await t.follow(`/api/chats/${chat.id}/events`);
  const { lastEventId } = await t.get(`/api/chats/${chat.id}`);
  await expect.poll(() => again.seen.length).toBe(lastEventId);
});

test("metrics count turns by kind and reason, the cache's share, the queue, the pool and the first token", async () => {
  const t = await install();
  const chat = await t.chat();
  for (const text of ["One", "Two"]) await t.say(chat, text);
  t.api.next({ stall: "before" });
  for (const text of ["Three", "Four"]) await t.send(chat, text);
  await expect.poll(() => t.api.requests.length).toBe(3);

  const text = await t.get("/metrics");
  const samples = Object.fromEntries(
    [...text.matchAll(/^throughline_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, +value]),
  );
  expect(samples).toMatchObject({
    'turns_total{status="done",kind="bootstrap",reason="new_chat"}': 1,
    'turns_total{status="done",kind="delta",reason="prefix_matched"}': 1,
    'open_turns{status="queued"}': 1,
    'pool_seats{state="busy"}': 1,
    'first_token_seconds_count{kind="delta"}': 1,
    cache_share: expect.closeTo(0.5, 1),
  });
  const { secret } = await t.post("/api/tokens", { name: "Narrow", projectIds: [chat.projectId] });
  expect((await t.request("GET", "/metrics", undefined, { authorization: `Bearer ${secret}` })).status).toBe(403);
});
