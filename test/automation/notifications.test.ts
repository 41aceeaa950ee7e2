import { createPublicKey, verify } from "node:crypto";
import { expect, test } from "vitest";
import { bash, install, other } from "../harness/index.ts";
import { listenTo, pushSubscriber, signed, startReceiver } from "./receiver.ts";
import { faultsOf } from "./steps.ts";

test("an approval, an end and a failure are each sent as signed JSON that links to the chat", async () => {
  const t = await install();
  const receiver = await listenTo(t);
  const chat = await t.chat(await t.project({ model: other, permissions: "ask" }));
  t.api.next(bash("touch hunter2"), "All done.");
  t.api.use(() => ({ error: { status: 400, message: "No such thing" } }));
  const turn = await t.send(chat, "Tidy up");
  await t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "allow" });
  await t.ended(turn);
  await t.say(chat, "Again");

  const url = `${t.url}/chats/${chat.id}`;
  await expect.poll(receiver.json).toMatchObject([
    { kind: "approval", title: "Waiting for you: Tidy up", text: "The agent wants to use Bash.", url, turnId: turn.id },
    { kind: "turn_ended", title: "Done: Tidy up", text: "All done.", url, chatId: chat.id },
    { kind: "turn_failed", title: "Failed: Tidy up", text: expect.stringContaining("No such thing"), url },
  ]);
  for (const { headers, body } of receiver.got) {
    const delivery = { id: JSON.parse(body).id, time: headers["webhook-timestamp"] };
    expect(headers).toMatchObject(signed(receiver.channel.secret, body, delivery));
  }
  expect(JSON.stringify(await t.get("/api/channels"))).not.toMatch(/whsec_|\/in/);
  expect(faultsOf(t)).toEqual([]);
});

test("a chat that someone is looking at does not notify", async () => {
  const t = await install();
  const receiver = await listenTo(t);
  const [chat, another] = [await t.chat(undefined, { model: other }), await t.chat(undefined, { model: other })];
  const look = (viewer, looking) => t.post(`/api/chats/${chat.id}/presence`, { viewer, looking });
  await look("laptop", true);
  await look("phone", false);
  await t.say(chat, "seen");
  await t.say(another, "beside");
  await look("laptop", false);
  await t.say(chat, "unseen");
  await expect.poll(() => receiver.json().map(({ text }) => text)).toEqual(["You said: beside", "You said: unseen"]);
});

test("ntfy, Slack and Web Push each get their own shape, in which a reply stays text", async () => {
  const t = await install({ config: { publicUrl: "https://agents.example/" } });
  const [ntfy, slack, push, browser] = [
    await startReceiver(),
    await startReceiver(),
    await startReceiver(),
    pushSubscriber(),
  ];
  await t.post("/api/channels", { format: "ntfy", url: `${ntfy.url.replace("//", "//me:p%40ss@")}/sub/alerts` });
  await t.post("/api/channels", { format: "slack", url: `${slack.url}/services/T0` });
  await t.post("/api/channels", { format: "push", url: `${push.url}/device`, keys: browser.keys });
  const chat = await t.chat(undefined, { model: other, title: "<!channel> & é" });
  t.api.next(`<!here>\n${"🙂".repeat(5000)}`);
  await t.say(chat, "Go");
  await expect.poll(() => [ntfy, slack, push].map(({ got }) => got.length)).toEqual([1, 1, 1]);

  const [title, text, path] = ["Done: <!channel> & é", `<!here>\n${"🙂".repeat(195)}…`, `/chats/${chat.id}`];
  const link = `https://agents.example${path}`;
  expect(ntfy.json()).toEqual([{ topic: "alerts", title, message: text, click: link, priority: 3 }]);
  expect(ntfy.got[0]).toMatchObject({ path: "/sub/", headers: { authorization: `Basic ${btoa("me:p@ss")}` } });
  expect(slack.json()[0].text).toBe(`<${link}|Done: &lt;!channel&gt; &amp; é>`);
  expect(slack.json()[0].blocks[1].text).toEqual({ type: "plain_text", text });
  expect(browser.read(push.got[0].body)).toEqual({ title, text, path });

  await t.restart();
  const point = Buffer.from((await t.get("/api/push-key")).publicKey, "base64url");
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((part) => part.toString("base64url"));
  const key = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const [, claims, signature] = push.got[0].headers.authorization.match(/^vapid t=(.+)\.([^.,]+),/);
  expect(
    verify("sha256", Buffer.from(claims), { key, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url")),
  ).toBe(true);

  push.usual = 410;
  await t.say(chat, "Go on");
  await expect
    .poll(async () => (await t.get("/api/channels")).items.map(({ format }) => format))
    .toEqual(["ntfy", "slack"]);
});

test("a delivery that failed is tried again under the same id, also after a restart", async () => {
  const t = await install();
  const receiver = await listenTo(t);
  const error = () => t.get("/api/channels").then(({ items }) => items[0].error);
  receiver.statuses.push(503);
  await t.say(await t.chat(undefined, { model: other }), "Go");
  await expect.poll(() => receiver.got.length).toBeGreaterThan(0);
  await t.restart();
  await expect.poll(() => receiver.got.length).toBeGreaterThan(1);
  await expect.poll(error).toBe(null);
  expect(new Set(receiver.got.map(({ headers }) => headers["webhook-id"])).size).toBe(1);
});

test("a bad channel is refused with the cause, and a test says why it was not taken", async () => {
  const t = await install();
  const receiver = await listenTo(t);
  for (const [channel, cause] of [
    [{ url: "file:///tmp/x" }, "http://"],
    [{ url: receiver.url, format: "ntfy" }, "names no topic"],
    [{ url: receiver.url, format: "push" }, "keys"],
    [{ url: receiver.url, format: "push", keys: { p256dh: "AA", auth: "AA" } }, "subscription cannot be used"],
    [{ url: receiver.url, kinds: [] }, "kinds"],
  ]) {
    await expect(t.post("/api/channels", channel)).rejects.toThrow(new RegExp(`400 .*${cause}`));
  }
  receiver.statuses.push(307);
  await expect(t.post(`/api/channels/${receiver.channel.id}/test`)).rejects.toThrow("The receiver answered 307.");
  expect(await t.post(`/api/channels/${receiver.channel.id}/test`)).toMatchObject({ error: null });
  expect(receiver.got.map(({ path }) => path)).toEqual(["/in", "/in"]);
});
