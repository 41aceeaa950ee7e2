import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { builtCli } from "../harness/cli.ts";
import { install, other } from "../harness/index.ts";
import { lowerLimits } from "./lower-limits.ts";

const megabyte = Buffer.alloc(2 ** 20, "x");

test("40 MB are refused by a server that has no memory for them, declared or not", async () => {
  const [node, ...cli] = builtCli;
  const t = await install({ server: "child", cli: [node, "--max-old-space-size=64", ...cli] });
  const chat = await t.chat();

  async function pour(path, declared) {
    const headers = { authorization: `Bearer ${t.token}`, ...(declared && { "content-length": 40 * megabyte.length }) };
    const sending = request(t.url + path, { method: "POST", headers }).on("error", () => {});
    const answered = once(sending, "response");
    // The end is never sent, so an answer shows that the server did not wait for the whole.
    for (let count = 0; count < (declared ? 1 : 39); count++) sending.write(megabyte);
    const [response] = await answered;
    const { detail } = JSON.parse(await text(response));
    sending.destroy();
    return [response.statusCode, detail];
  }

  const routes = {
    [`/api/chats/${chat.id}/turns`]: "16 MB",
    "/mcp": "16 MB",
    "/api/files": "20 MB",
    "/sign-in": "16 KB",
  };
  for (const [path, limit] of Object.entries(routes)) {
    for (const declared of [true, false])
      expect(await pour(path, declared)).toEqual([413, expect.stringContaining(limit)]);
  }
  expect((await t.say(chat, "Still there?", { model: other })).status).toBe("done");
});

test("past each limit comes a 4xx that names it", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  const refusalOf = async (body) => {
    const { status, body: problem } = await t.request("POST", `/api/chats/${chat.id}/turns`, body);
    return `${status} ${problem.detail}`;
  };
  const { hash } = await t.post("/api/files", megabyte.subarray(0, 10));
  expect(await refusalOf({ text: "x".repeat(limits.promptChars + 1) })).toMatch(`at most ${limits.promptChars}`);
  expect(await refusalOf({ text: "Hi", files: Array(21).fill({ hash }) })).toMatch(/^400.*at most 20 files/);
  expect(await refusalOf(`{"text":${"[".repeat(1e6)}`)).toMatch(`413 The body is over the limit of 32 levels`);
  expect(await refusalOf(`[${"{},".repeat(1e6)}0]`)).toMatch(`413 The body is over the limit of 100000 values`);

  t.api.next({ stall: "before" });
  await t.send(chat, `Brackets in a prompt are only text: \\" ${"[,".repeat(limits.bodyValues)}`);
  await expect.poll(() => t.api.requests.length).toBe(1);
  lowerLimits({ queuedTurnsPerChat: 3 });
  for (let count = 0; count < limits.queuedTurnsPerChat; count++) await t.library.send(chat.id, { text: "Wait" });
  expect(await refusalOf({ text: "One more" })).toMatch(/^429.*3 queued turns/);
});

test("past the limit of open streams one more is refused, until another closes", async () => {
  lowerLimits({ streams: 2 });
  const t = await install();
  const open = [await t.follow("/api/events"), await t.follow("/api/events")];
  expect(await t.request("GET", "/api/events")).toMatchObject({
    status: 429,
    body: { detail: expect.stringContaining("2 event") },
  });
  open[0].close();
  const headers = { authorization: `Bearer ${t.token}` };
  await expect.poll(async () => (await fetch(`${t.url}/api/events`, { headers })).status).toBe(200);
});
