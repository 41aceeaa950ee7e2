import { randomBytes } from "node:crypto";
import { connect, createServer } from "node:net";
import { streamText } from "ai";
import sharp from "sharp";
import { expect, test } from "vitest";
import { connectThroughline } from "../../src/client/index.ts";
import { createThroughlineProvider } from "../../src/library/ai-sdk/index.ts";
import { bash, how, install, other, timesSent } from "../harness/index.ts";
import { listening } from "../harness/network.ts";
import { assistant, call, results, user, weather } from "./host.ts";

const start = () => install({ config: { defaultModel: other } });
const ask = ({ conversations }, key, messages, more) => conversations.stream({ key, messages, ...more }).result;
const firstEvent = (stream) => stream[Symbol.asyncIterator]().next();

async function textOf(stream) {
  let text = "";
  for await (const event of stream) text += event.text;
  return text;
}

/** A way to the server whose connections can be cut, and kept from being made. */
async function unreliable(t) {
  const sockets = new Set();
  const line = { isDown: false, cut: () => [...sockets].map((socket) => socket.destroy()) };
  const proxy = createServer((socket) => {
    if (line.isDown) return socket.destroy();
    const upstream = connect(new URL(t.url).port, "127.0.0.1");
    socket.pipe(upstream).pipe(socket);
    for (const end of [socket, upstream]) sockets.add(end.on("error", () => socket.destroy()));
  });
  const url = `http://127.0.0.1:${await listening(proxy)}`;
  return { line, remote: connectThroughline({ url, env: t.env }) };
}

test("a host finds the server, and has tools, approvals, stops and the AI SDK as it would embedded", async () => {
  const t = await start();
  const remote = connectThroughline({ env: t.env });
  t.api.next({ toolCalls: [call("weather", { city: "Oslo" })] }, "Snow.");
  const setup = { tools: [weather], idempotencyKey: "först" };
  const first = await ask(remote, "a/b ü", [user("Oslo?")], setup);
  expect(await ask(remote, "a/b ü", [user("Oslo?")], setup)).toEqual(first);
  await expect(ask(remote, "a/b ü", [user("Rome?")], setup)).rejects.toMatchObject({ kind: "conflict" });
  const second = await ask(remote, "a/b ü", [user("Oslo?"), first.message, results(first, "-3")], { tools: [weather] });
  expect([first.status, how(second), second.text]).toEqual(["tool_calls", "done delta/prefix_matched", "Snow."]);
  expect(await remote.conversations.chatOf("a/b ü")).toEqual(await t.library.conversations.chatOf("a/b ü"));
  await expect(ask(remote, "k", [assistant("Hi")])).rejects.toMatchObject({ kind: "invalid" });

  const { id: projectId } = await t.project({ permissions: "ask" });
  t.api.next(bash("touch x"));
  const onApproval = ({ tool }) => ({ decision: "deny", reason: `No ${tool} today.` });
  await ask(remote, "asks", [user("Go")], { projectId, builtInTools: true, onApproval });
  expect(timesSent(t.lastRequest, "No Bash today.")).toBe(1);

  t.api.next({ text: "So far", stall: "after" });
  const stopping = new AbortController();
  const stream = remote.conversations.stream({ key: "stops", messages: [user("Go")], signal: stopping.signal });
  await firstEvent(stream);
  stopping.abort();
  expect(await stream.result).toMatchObject({ status: "stopped", text: expect.stringMatching(/^So/) });

  const model = createThroughlineProvider(remote)(other, { key: "sdk" });
  expect(await streamText({ model, prompt: "Hi" }).text).toBe("You said: Hi");
  await t.stop();
  await expect(ask(remote, "k", [user("Hi")])).rejects.toThrow(/No Throughline server runs.+throughline serve/);
});

test("a history with images may be larger than any other body", async () => {
  const t = await start();
  const raw = { width: 300, height: 300, channels: 3 };
  const data = await sharp(randomBytes(270_000), { raw }).png().toBuffer();
  const messages = Array.from({ length: 50 }, () => [user([{ type: "file", data }]), assistant("Seen.")]).flat();
  expect(data.length * 50 * (4 / 3)).toBeGreaterThan(16 * 2 ** 20);
  const reply = await ask(connectThroughline({ env: t.env }), "k", [...messages, user("And?")]);
  expect(how(reply)).toBe("done rebuild/registry_miss");
  expect((await t.messages({ id: reply.chatId }))[0].blocks).toMatchObject([{ type: "file", mediaType: "image/png" }]);
});

test("neither a dropped connection nor a restart doubles a turn or its text", async () => {
  const t = await start();
  const { line, remote } = await unreliable(t);
  const text = "one two three four five six seven eight";
  for (const key of ["dropped", "restarted"]) {
    t.api.next({ text, chunkDelayMs: 20 });
    const stream = remote.conversations.stream({ key, messages: [user("Count")] });
    await firstEvent(stream);
    line.isDown = key === "restarted";
    line.cut();
    if (line.isDown) {
      await expect.poll(async () => (await t.library.conversations.chatOf(key)).status).toBe("idle");
      await t.restart();
      line.isDown = false;
    }
    expect([await textOf(stream), (await stream.result).text]).toEqual([text, text]);
  }
  expect(t.api.requests).toHaveLength(2);

  t.api.next({ text: "Half", stall: "after" });
  const stream = remote.conversations.stream({ key: "broken", messages: [user("Count")] });
  await firstEvent(stream);
  line.isDown = true;
  line.cut();
  await t.restart();
  line.isDown = false;
  await expect(stream.result).rejects.toThrow(/^Connection lost/);
  expect(t.api.requests).toHaveLength(3);
  expect((await ask(remote, "broken", [user("Count")])).status).toBe("done");
  expect(timesSent(t.lastRequest, "Count")).toBe(1);

  // A host that was killed does not wait behind the call that it left.
  t.api.next({ text: "Half", stall: "after" });
  const left = await t.request("POST", "/api/conversations/resume", { key: "k" }, { "idempotency-key": "x" });
  expect(left.status).toBe(410);
  const leaving = new AbortController();
  const body = JSON.stringify({ key: "killed", messages: [user("Count")] });
  const headers = { authorization: `Bearer ${t.token}` };
  await fetch(`${t.url}/api/conversations/stream`, { method: "POST", headers, body, signal: leaving.signal });
  await expect.poll(() => t.api.requests).toHaveLength(5);
  leaving.abort();
  expect((await ask(remote, "killed", [user("Anew")])).text).toBe("You said: Anew");
});

test("a token has conversations of its own, and no more reach through them", async () => {
  const t = await start();
  const [mine, theirs] = [await t.project(), await t.project()];
  const tokens = [{}, { projectIds: [mine.id] }, { readOnly: true }];
  const made = await Promise.all(tokens.map((reach, at) => t.post("/api/tokens", { name: `t${at}`, ...reach })));
  const [full, limited, reader] = made.map(({ secret }) => connectThroughline({ env: t.env, token: secret }));
  const secret = await ask(full, "k", [user("quince")], { projectId: mine.id, idempotencyKey: "1" });

  expect(await limited.conversations.chatOf("k")).toBeNull();
  await limited.conversations.record("k", { cause: "fork", from: "k" });
  const own = await ask(limited, "k", [user("quince")], { idempotencyKey: "1" });
  expect(own.chatId).not.toBe(secret.chatId);
  expect(await limited.conversations.chatOf("k")).toMatchObject({ projectId: mine.id, forkedFrom: null });

  const refusal = (...request) => ask(...request).catch(({ kind }) => kind);
  expect(await refusal(limited, "2", [user("Hi")], { projectId: theirs.id })).toBe("not_found");
  expect(await refusal(limited, "2", [user("Hi")], { builtInTools: true })).toBe("forbidden");
  expect(await refusal(reader, "2", [user("Hi")])).toBe("forbidden");
  await t.post(`/api/chats/${own.chatId}/move`, { projectId: theirs.id });
  expect(await refusal(limited, "k", [user("Hi")])).toBe("not_found");

  t.api.next({ text: "Half", stall: "after" });
  const stream = full.conversations.stream({ key: "k", messages: [user("Go")] });
  await firstEvent(stream);
  await t.delete(`/api/tokens/${made[0].id}`);
  await expect(stream.result).rejects.toMatchObject({ kind: "unauthorized" });
  await expect.poll(async () => (await t.get(`/api/chats/${secret.chatId}`)).status).toBe("idle");
});
