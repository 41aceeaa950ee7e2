import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { bash, claude, driveModes, how, install, isRunning, other, timesSent } from "./harness/index.ts";
import { sharedKill, waitFor } from "./harness/kill.ts";

const requestsWith = (t, text) => t.api.requests.filter((request) => request.text.includes(text));

describe("after kill -9", () => {
  const testAcrossKill = sharedKill();
  const bystanders = [];
  afterAll(() => {
    for (const bystander of bystanders) bystander.kill();
  });

  for (const driveMode of driveModes) {
    testAcrossKill(
      `between turns in ${driveMode} mode, the next one reattaches and pays only for what is new`,
      async (t) => {
        const chat = await t.chat(await t.project({ driveMode }));
        await t.say(chat, `Remember quince in ${driveMode} mode. ${"Some filler. ".repeat(4000)}`);

        return async () => {
          // In batch mode the process was closed before the kill, unless the kill came first.
          expect(how(await t.say(chat, "Which fruit?"))).toMatch(
            driveMode === "session"
              ? "done reattach/server_restarted"
              : /^done reattach\/(batch_mode|server_restarted)$/,
          );
          const request = requestsWith(t, `Remember quince in ${driveMode} mode`).at(-1);
          expect(request.prompt).toBe("Which fruit?");
          expect(request.cache.uncachedBytes).toBeLessThan(2000);
        };
      },
    );

    testAcrossKill(
      `in ${driveMode} mode a running turn is interrupted, its commands end, and the queue goes on`,
      async (t) => {
        const project = await t.project({ driveMode });
        const chat = await t.chat(project);
        await t.say(chat, `Warm up in ${driveMode} mode`);
        t.api.next({ text: "Starting the job.", ...bash("echo $$ > pid; exec sleep 600") });
        const cut = await t.send(chat, "Run the job");
        const queued = await t.send(chat, "Then this");
        const pid = await t.pidIn(project);
        await waitFor(async () => expect(JSON.stringify(await t.messages(chat))).toContain("tool_call"));

        return async () => {
          await expect.poll(() => isRunning(pid)).toBe(false);
          expect(await t.ended(cut)).toMatchObject({ status: "interrupted", reply: "Starting the job." });
          expect(how(await t.ended(queued))).toBe("done reattach/tainted_abort");
          const requests = requestsWith(t, `Warm up in ${driveMode} mode`);
          expect(requests).toHaveLength(3);
          expect(timesSent(requests[2], "Run the job")).toBe(1);
          expect(timesSent(requests[2], "Starting the job.")).toBe(1);
          expect(requests[2].cache.uncachedBytes).toBeLessThan(2000);
          expect(t.refusals()).toEqual([]);
        };
      },
    );
  }

  for (const model of [claude, other]) {
    testAcrossKill(`on ${model} a started tool is not run again, and only the agent's own processes end`, async (t) => {
      const project = await t.project();
      const chat = await t.chat(project, { model });
      // It looks like the agent's own command in all but its origin.
      const bystander = spawn("sleep", ["600"], { cwd: project.path, env: t.env });
      bystanders.push(bystander);
      t.api.next(bash("echo ran >> runs; env -i sh -c 'echo $$ > bare; exec sleep 600' & echo $$ > pid; wait"));
      const cut = await t.send(chat, "Run it");
      const pids = [await t.pidIn(project), await t.pidIn(project, "bare")];

      return async () => {
        await expect.poll(() => pids.map(isRunning)).toEqual([false, false]);
        expect(isRunning(bystander.pid)).toBe(true);
        expect(await t.ended(cut)).toMatchObject({
          status: "interrupted",
          error: { remedy: expect.stringContaining("go on") },
        });
        expect(how(await t.say(chat, "Go on."))).toBe("done reattach/tainted_abort");
        expect([readFileSync(join(project.path, "runs"), "utf8"), t.refusals()]).toEqual(["ran\n", []]);
      };
    });
  }

  testAcrossKill("a pending approval is withdrawn and not granted", async (t) => {
    const chat = await t.chat(await t.project({ permissions: "ask" }));
    t.api.next(bash("touch granted"));
    await t.send(chat, "Ask");
    const { id } = await t.approval(chat);

    return async () => {
      const { body } = await t.request("POST", `/api/approvals/${id}`, { decision: "allow" });
      expect(body.detail).toContain("withdrawn");
      expect(how(await t.say(chat, "Never mind"))).toBe("done reattach/tainted_abort");
      expect(t.refusals()).toEqual([]);
    };
  });

  // This comes last, so that the kill finds it streaming.
  testAcrossKill("text that was streaming is kept", async (t) => {
    const chat = await t.chat(undefined, { model: other });
    t.api.next({ text: "word ".repeat(300), chunkDelayMs: 100 });
    const cut = await t.send(chat, "Stream");
    const replyOf = async () => (await t.get(`/api/turns/${cut.id}`)).reply;
    // This much takes several saves.
    await waitFor(async () => expect(await replyOf()).toContain("word ".repeat(8)));
    const saved = await replyOf();

    return async () => {
      const text = await replyOf();
      expect(text).toMatch(new RegExp(`^${saved}(word )*$`));
      expect((await t.messages(chat)).at(-1)).toMatchObject({ role: "assistant", blocks: [{ text }] });
    };
  });
});

test("a clean shutdown interrupts the running turn, and the queued one runs after the start", async () => {
  const t = await install();
  const chat = await t.chat();
  const events = await t.follow(`/api/chats/${chat.id}/events`);
  t.api.next({ text: "So far", stall: "after" });
  const [cut, queued] = [await t.send(chat, "first"), await t.send(chat, "second")];
  await expect.poll(events.text).toBe("So far");
  await t.restart();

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
