import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, claude, how, other } from "../harness/index.ts";
import { startHost } from "./host.ts";

async function start(model) {
  const { t, host, project } = await startHost();
  return { t, host, project, library: host.library, chat: await host.library.chats.create(project.id, { model }) };
}

/** A stream's events, with the pieces of each text joined. */
async function told(stream) {
  const events = [];
  for await (const event of stream) {
    if (event.text && events.at(-1)?.type === event.type) events.at(-1).text += event.text;
    else events.push({ ...event });
  }
  return events;
}

test.each([claude, other])("a turn's events come in order, and a callback decides on approvals: %s", async (model) => {
  const { t, library, chat, project } = await start(model);
  t.api.next({ thinking: "Try it.", text: "Making it.", ...bash("touch yes") }, bash("touch no"), "That is all.");
  const onApproval = async ({ input }) =>
    input.command === "touch yes" ? { decision: "allow" } : Promise.reject(new Error("Not that one"));
  const stream = library.stream(chat.id, "Go", { onApproval, idempotencyKey: "go" });
  const events = await told(stream);
  expect(events).toMatchObject([
    { type: "thinking", text: "Try it." },
    { type: "text", text: "Making it." },
    { type: "tool_call", name: "Bash", input: { command: "touch yes" } },
    { type: "tool_result", isError: false },
    { type: "tool_call" },
    { type: "tool_result", isError: true, content: [{ text: expect.stringContaining("Not that one") }] },
    { type: "text", text: "That is all." },
  ]);
  expect(await stream.result).toMatchObject({ status: "done", reply: "That is all." });
  expect(["yes", "no"].map((name) => existsSync(join(project.path, name)))).toEqual([true, false]);

  const repeated = library.stream(chat.id, "Go", { idempotencyKey: "go" });
  expect([await told(repeated), await repeated.result]).toEqual([events, await stream.result]);
  expect(t.api.requests).toHaveLength(3);
});

test("with no callback a request is denied, and each of two turns at once tells only of itself", async () => {
  const { t, library, chat } = await start(other);
  t.api.next(bash("touch no"));
  const [first, second] = await Promise.all(["One", "Two"].map((text) => told(library.stream(chat.id, { text }))));
  expect(first[1].content[0].text).toContain("Nobody is there to approve it");
  expect(second).toEqual([{ type: "text", text: "You said: Two" }]);
});

test("a signal stops the turn, or keeps it from being sent", async () => {
  const { t, library, chat } = await start(other);
  const never = library.stream(chat.id, "Never", { signal: AbortSignal.abort() });
  await expect(told(never)).rejects.toMatchObject({ name: "AbortError" });
  await expect(library.stream("nobody", "One").result).rejects.toMatchObject({ kind: "not_found" });

  t.api.next({ text: "Half a thought", stall: "after" });
  const stopping = new AbortController();
  const stream = library.stream(chat.id, "One", { signal: stopping.signal });
  for await (const _ of stream) stopping.abort();
  expect(how(await stream.result)).toBe("stopped bootstrap/new_chat");
});

test("closing ends every stream", async () => {
  const { t, host, library, chat } = await start(other);
  t.api.next({ stall: "before" }, { stall: "before" });
  const running = library.stream(chat.id, "One");
  const hosted = host.stream([{ role: "user", content: "Hosted" }], { model: other });
  await expect.poll(() => t.api.requests).toHaveLength(2);
  const queued = library.stream(chat.id, "Two");
  await expect.poll(async () => (await library.turns.list(chat.id, { limit: 5 })).items).toHaveLength(2);
  await library.close();
  expect([(await running.result).status, (await hosted.result).status]).toEqual(["interrupted", "interrupted"]);
  await expect(queued.result).rejects.toThrow(/runs after the next start/);
  await expect(library.stream(chat.id, "Three").result).rejects.toMatchObject({ kind: "unavailable" });
});

test("a host's prompt that was left queued never runs without its host", async () => {
  const { t, host } = await startHost({ config: { pool: { maxProcesses: 1 } } });
  t.api.next({ stall: "before" });
  host.stream([{ role: "user", content: "Takes the only seat" }], { key: "session 2" });
  await expect.poll(() => t.api.requests).toHaveLength(1);
  const waiting = host.say("Waits").catch((error) => error);
  const turns = async () => host.library.turns.list((await host.conversations.chatOf("session 1")).id, { limit: 5 });
  await expect.poll(async () => (await turns()).items).toHaveLength(1);
  await host.restart();
  expect(await waiting).toMatchObject({ kind: "unavailable" });
  await expect.poll(async () => (await turns()).items[0].error?.detail).toMatch(/no longer waits/);
  expect(t.api.requests).toHaveLength(1);
});
