import { describe, expect, test } from "vitest";
import { bash, driveModes, how, install, isRunning, other, timesSent } from "./harness/index.ts";

describe.each(driveModes)("in %s mode", (driveMode) => {
  test("after kill -9 between turns, the next one reattaches and pays only for what is new", async () => {
    const t = await install({ server: "child" });
    const chat = await t.chat(await t.project({ driveMode }));
    await t.say(chat, `Remember quince. ${"Some filler. ".repeat(4000)}`);
    await t.restart("SIGKILL");

    // In batch mode the process was closed before the kill, unless the kill came first.
    expect(how(await t.say(chat, "Which fruit?"))).toMatch(
      driveMode === "session" ? "done reattach/server_restarted" : /^done reattach\/(batch_mode|server_restarted)$/,
    );
    expect(t.lastRequest.text).toContain("Remember quince");
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  });

  test("kill -9 in mid-turn interrupts it, ends its commands, and lets the queue go on", async () => {
    const t = await install({ server: "child" });
    const project = await t.project({ driveMode });
    const chat = await t.chat(project);
    await t.say(chat, "Warm up");
    t.api.next({ text: "Starting the job.", ...bash("echo $$ > pid; exec sleep 600") });
    const cut = await t.send(chat, "Run the job");
    const queued = await t.send(chat, "Then this");
    const pid = await t.pidIn(project);
    await expect.poll(async () => JSON.stringify(await t.messages(chat))).toContain("tool_call");
    await t.restart("SIGKILL");

    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(await t.ended(cut)).toMatchObject({ status: "interrupted", reply: "Starting the job." });
    expect(how(await t.ended(queued))).toBe("done reattach/tainted_abort");
    expect(timesSent(t.lastRequest, "Run the job")).toBe(1);
    expect(timesSent(t.lastRequest, "Starting the job.")).toBe(1);
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
    expect(t.api.requests).toHaveLength(3);
    expect(t.refusals()).toEqual([]);
  });
});

test("text that was streaming at a kill -9 is kept, and a pending approval is withdrawn and not granted", async () => {
  const t = await install({ server: "child" });
  const project = await t.project({ permissions: "ask" });
  const [streaming, asking] = [await t.chat(project, { model: other }), await t.chat(project)];
  t.api.use(({ prompt }) => (prompt === "stream" ? { text: "word ".repeat(300), chunkDelayMs: 100 } : undefined));
  t.api.use(({ prompt }) => (prompt === "ask" ? bash("touch granted") : undefined));
  const cut = await t.send(streaming, "stream");
  await t.send(asking, "ask");
  const { id } = await t.approval(asking);
  const replyOf = async () => (await t.get(`/api/turns/${cut.id}`)).reply;
  // This much takes several saves.
  await expect.poll(replyOf).toContain("word ".repeat(8));
  const saved = await replyOf();
  await t.restart("SIGKILL");

  const text = await replyOf();
  expect(text).toMatch(new RegExp(`^${saved}(word )*$`));
  expect((await t.messages(streaming)).at(-1)).toMatchObject({ role: "assistant", blocks: [{ text }] });
  expect((await t.request("POST", `/api/approvals/${id}`, { decision: "allow" })).body.detail).toContain("withdrawn");
  expect(how(await t.say(asking, "Never mind"))).toBe("done reattach/tainted_abort");
  expect(t.refusals()).toEqual([]);
});

test("a clean shutdown interrupts the running turn, and the queued one runs after the start", async () => {
  const t = await install({ server: "child" });
  const chat = await t.chat();
  const events = await t.follow(`/api/chats/${chat.id}/events`);
  t.api.next({ text: "So far", stall: "after" });
  const [cut, queued] = [await t.send(chat, "first"), await t.send(chat, "second")];
  await expect.poll(events.text).toBe("So far");
  await t.restart("SIGTERM");

  expect(await t.ended(cut)).toMatchObject({ status: "interrupted", reply: "So far" });
  expect(how(await t.ended(queued))).toBe("done reattach/session_shutdown");
  expect(timesSent(t.lastRequest, "So far")).toBe(1);
});

test("when only the agent's process dies, its turn is interrupted, its commands end, and the chat goes on", async () => {
  const t = await install();
  const project = await t.project();
  const chat = await t.chat(project);
  t.api.next(bash("echo $PPID > agent; echo $$ > pid; exec sleep 600"));
  const turn = await t.send(chat, "Run it");
  const pid = await t.pidIn(project);
  process.kill(await t.pidIn(project, "agent"), "SIGKILL");

  expect(await t.ended(turn)).toMatchObject({
    status: "interrupted",
    error: { detail: expect.stringContaining("process") },
  });
  await expect.poll(() => isRunning(pid)).toBe(false);
  expect(how(await t.say(chat, "Again"))).toBe("done reattach/query_failed");
  expect(timesSent(t.lastRequest, "Run it")).toBe(1);
  expect(t.refusals()).toEqual([]);
});
