import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bash, claude, how, install, isRunning, other, timesSent } from "./harness/index.ts";

test("an idle process is closed with its children, but a turn that runs for longer is left alone", async () => {
  const t = await install({ config: { pool: { idleSeconds: 0.3 } } });
  const project = await t.project();
  const chat = await t.chat(project);
  t.api.next(bash("echo $PPID > agent; sleep 600 > /dev/null 2>&1 & echo $! > pid; sleep 1"));
  expect((await t.say(chat, "Take your time")).status).toBe("done");

  for (const file of ["agent", "pid"])
    await expect.poll(async () => isRunning(await t.pidIn(project, file))).toBe(false);
  expect(how(await t.say(chat, "Back"))).toBe("done reattach/idle_ttl");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
});

test("at the cap, the process that has been idle for longest makes room", async () => {
  const t = await install({ config: { pool: { maxProcesses: 2 } } });
  const project = await t.project();
  const [a, b, c] = [await t.chat(project), await t.chat(project), await t.chat(project)];
  for (const chat of [a, b, a, c]) await t.say(chat, "Hello");
  expect(how(await t.say(a, "Kept"))).toBe("done delta/prefix_matched");
  expect(how(await t.say(b, "Evicted"))).toBe("done reattach/capacity");
});

test.each([
  [100, 1],
  [1000, 3],
])("with %i MB of memory, the cap is %i", async (megabytes, cap) => {
  const memory = vi.spyOn(process, "constrainedMemory").mockReturnValue(megabytes * 2 ** 20);
  onTestFinished(() => memory.mockRestore());
  expect(await (await install()).get("/metrics")).toContain(`throughline_pool_seats{state="capacity"} ${cap}\n`);
});

test("a process that waits for approval is never evicted, so a turn that needs its place stays queued", async () => {
  const t = await install({ config: { pool: { maxProcesses: 1, idleSeconds: 0.2 } } });
  const project = await t.project({ permissions: "ask" });
  const [busy, waiting, impatient] = [await t.chat(project), await t.chat(project), await t.chat(project)];
  t.api.next(bash("touch file"));
  await t.send(busy, "Ask first");
  const { id } = await t.approval(busy);
  const [queued, cancelled] = [await t.send(waiting, "My turn"), await t.send(impatient, "Or mine")];

  expect((await t.say(await t.chat(project, { model: other }), "Needs no process")).status).toBe("done");
  expect((await t.get(`/api/turns/${queued.id}?wait=1`)).status).toBe("queued");
  expect(how(await t.post(`/api/turns/${cancelled.id}/stop`))).toBe("stopped bootstrap/new_chat");
  await t.post(`/api/approvals/${id}`, { decision: "allow" });
  expect((await t.ended(queued)).reply).toBe("You said: My turn");
  expect(await t.messages(impatient)).toEqual([]);
});

describe.each([claude, other])("when %s gives no first event in time", (model) => {
  test("the turn is tried once more, with the prompt there once, and then fails", async () => {
    const t = await install({ config: { pool: { firstEventSeconds: model === claude ? 5 : 2 } } });
    const [fresh, old, doomed] = await Promise.all([1, 2, 3].map(() => t.chat(undefined, { model })));
    await t.say(old, "Warm up");
    const stalls = { fresh: 1, old: 1, doomed: 2 };
    t.api.use(({ prompt }) => (stalls[prompt]-- > 0 ? { stall: "before" } : undefined));
    const turns = await Promise.all(Object.entries({ fresh, old, doomed }).map(([name, chat]) => t.say(chat, name)));

    expect(turns.map(how)).toEqual([
      "done bootstrap/new_chat",
      "done reattach/timeout_retry",
      "failed bootstrap/new_chat",
    ]);
    expect(turns.map(({ continuity }) => continuity.attempts)).toEqual([2, 2, 2]);
    expect(turns[2].error.detail).toMatch(/stalled: no answer came within/);
    const retried = t.api.requests.findLast(({ prompt }) => prompt === "old");
    expect(retried.messages.flatMap(({ blocks }) => blocks).filter(({ text }) => text?.trim() === "old")).toHaveLength(
      1,
    );
    expect(timesSent(retried, "You said: Warm up")).toBe(1);
  });
});

test("after a stall that follows a tool, the turn goes on from its result", async () => {
  const t = await install({ config: { pool: { firstEventSeconds: 5 } } });
  t.api.next(bash("true"), { stall: "before" });
  const turn = await t.say(await t.chat(), "Go");
  expect([how(turn), t.api.requests.length]).toEqual(["done reattach/timeout_retry", 3]);
  expect([t.lastRequest.prompt, t.lastRequest.toolResults.length]).toEqual(["Go", 1]);
});
