import { join } from "node:path";
import { expect, test } from "vitest";
import { how, install, other, timesSent } from "./harness/index.ts";

const env = { KEY_ONE: "dummy-key-one", KEY_TWO: "dummy-key-two", KEY_THREE: "dummy-key-three" };
const one = { name: "one", apiKeyEnv: "KEY_ONE" };
const two = { name: "two", apiKeyEnv: "KEY_TWO" };
const limited = { error: { status: 429, retryAfter: 600 } };

/** A chat that has had a turn on account one, and is not pinned to it. */
async function onAccountOne(settings = {}, accounts = [one, two]) {
  const t = await install({ env, config: { accounts, retry: { maxRetries: 0 } } });
  const chat = await t.chat(await t.project(settings), { account: "one" });
  t.api.use(() => "Fine.");
  await t.say(chat, `Remember fig. ${"Filler. ".repeat(1000)}`);
  await t.patch(`/api/chats/${chat.id}`, { account: null });
  const fail = (name, reply) => t.api.use(({ apiKey }) => (apiKey === `dummy-key-${name}` ? reply : undefined));
  const states = async () => (await t.get("/api/accounts")).items.map(({ state, blockedBy }) => blockedBy ?? state);
  const keysAsked = () => t.api.requests.slice(1).map(({ apiKey }) => apiKey.replace("dummy-key-", ""));
  return { t, chat, fail, states, keysAsked };
}

test("at a limit the same turn ends on the next account, asked once, and the chat stays there", async () => {
  const { t, chat, fail, states, keysAsked } = await onAccountOne();
  fail("one", limited);
  const turn = await t.say(chat, "Which fruit?");
  expect(how(turn)).toBe("done reattach/account_changed");
  expect(turn.continuity).toMatchObject({ account: "two", attempts: 2, cacheMiss: { reason: "other_account" } });
  expect([timesSent(t.lastRequest, "Which fruit?"), timesSent(t.lastRequest, "Remember fig")]).toEqual([1, 1]);
  expect((await t.messages(chat)).map(({ role }) => role)).toEqual(["user", "assistant", "user", "assistant"]);

  await t.restart();
  expect(await states()).toEqual(["limit", "ready"]);
  await t.post("/api/accounts/one/unblock");
  await t.say(chat, "Again");
  expect([keysAsked(), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([["one", "two", "two"], true]);
  expect(t.logs.filter(({ msg, turnId }) => msg === "turn ended" && turnId === turn.id)).toHaveLength(1);
});

test("each kind of refusal blocks its account, and the turn fails over", async () => {
  const { t, chat, states, keysAsked } = await onAccountOne();
  let [from, to] = ["one", "two"];
  for (const [kind, error] of [
    ["authentication", { status: 401 }],
    ["billing", { status: 400, message: "Your credit balance is too low to access the API." }],
    ["billing", { status: 402 }],
    ["barred", { status: 403 }],
    ["overload", { status: 529 }],
    ["limit", { status: 429 }],
  ]) {
    const before = keysAsked().length;
    t.api.next({ error });
    expect(how(await t.say(chat, "Go")), kind).toBe("done reattach/account_changed");
    expect(await states()).toEqual(from === "one" ? [kind, "ready"] : ["ready", kind]);
    expect(keysAsked().slice(before), kind).toEqual([from, to]);
    await t.post(`/api/accounts/${from}/unblock`);
    [from, to] = [to, from];
  }
});

test("a bad request blocks nothing and does not fail over", async () => {
  const { t, chat, fail, states, keysAsked } = await onAccountOne();
  fail("one", { error: { status: 400, message: "Something is odd with dummy-key-one" } });
  const turn = await t.say(chat, "Go");
  expect(turn).toMatchObject({
    status: "failed",
    error: { detail: expect.stringContaining("Something is odd with [key]") },
  });
  expect([await states(), new Set(keysAsked())]).toEqual([["ready", "ready"], new Set(["one"])]);
});

test("failing over to an account with a config folder of its own rebuilds the transcript there", async () => {
  const { t, chat, fail } = await onAccountOne({}, [one, { ...two, configDir: "~/claude-two" }]);
  fail("one", limited);
  expect(how(await t.say(chat, "Go"))).toBe("done rebuild/account_changed");
  expect(timesSent(t.lastRequest, "Remember fig")).toBe(1);
  expect([t.transcripts(), t.transcripts(join(t.home, "claude-two")).length]).toEqual([[], 1]);
});

test("an account whose folder nobody has signed in to is blocked, and another serves", async () => {
  const t = await install({ env, config: { accounts: [{ name: "desk", configDir: "~/signed-out" }, two] } });
  const turn = await t.say(await t.chat(undefined, { account: "desk" }), "Hello");
  expect([how(turn), turn.continuity.account]).toEqual(["done bootstrap/new_chat", "two"]);
});

test("a pinned account that is blocked is passed over until its block ends", async () => {
  const { t, chat, keysAsked } = await onAccountOne();
  await t.patch(`/api/chats/${chat.id}`, { account: "one" });
  t.api.next(limited);
  await t.say(chat, "Fails over");
  await t.say(chat, "Stays away");
  await t.post("/api/accounts/one/unblock");
  expect(how(await t.say(chat, "Returns"))).toBe("done reattach/account_changed");
  expect(keysAsked()).toEqual(["one", "two", "two", "one"]);
});

test("an added account moves no bound chat, a fork starts on its parent's, and a removed one is named", async () => {
  const { t, chat, keysAsked } = await onAccountOne({}, [one]);
  const others = ["a", "b", "c", "d", "e", "f"].map((name) => ({ name, apiKeyEnv: "KEY_THREE" }));
  t.configure({ accounts: [...others, one] });
  await t.restart();
  const turn = await t.say(chat, "Stays");
  await t.say(await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: turn.id }), "Follows");
  t.configure({ accounts: [two] });
  await t.restart();
  expect(how(await t.say(chat, "Moves"))).toBe("done reattach/account_changed");
  expect(keysAsked()).toEqual(["one", "one", "two"]);
});

test("when every account fails, the turn keeps its last attempt and says until when; the next fails at once", async () => {
  const { t, chat, keysAsked } = await onAccountOne();
  t.api.next({ error: { status: 429, retryAfter: 7200 } }, limited);
  const turn = await t.say(chat, "Doomed");
  const until = (await t.get("/api/accounts")).items[1].blockedUntil;
  expect((Date.parse(until) - Date.now()) / 1000).toSatisfy((seconds) => seconds > 540 && seconds <= 750);
  expect([how(turn), turn.continuity.attempts]).toEqual(["failed reattach/account_changed", 2]);
  expect(turn.error.detail).toContain(until);

  const refused = await t.say(chat, "At once");
  expect(refused).toMatchObject({ status: "failed", error: { detail: expect.stringContaining(until) } });
  expect(keysAsked()).toEqual(["one", "two"]);
  for (const name of ["one", "two"]) await t.post(`/api/accounts/${name}/unblock`);
  expect((await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: turn.id }))).status).toBe("done");
  expect([timesSent(t.lastRequest, "Doomed"), timesSent(t.lastRequest, "At once")]).toEqual([1, 0]);
  expect([keysAsked().at(-1), t.lastRequest.cache.uncachedBytes < 2000]).toEqual(["one", true]);
});

test("a project that waits for limits goes on by itself, also across a restart", async () => {
  const { t, chat } = await onAccountOne({ waitForLimits: true }, [one]);
  t.api.next({ error: { status: 429, retryAfter: 3 } });
  const turn = await t.send(chat, "Patience");
  await expect
    .poll(() => t.get(`/api/turns/${turn.id}`))
    .toMatchObject({ status: "queued", waitingUntil: expect.any(String) });
  await t.restart();
  expect(await t.ended(turn)).toMatchObject({ status: "done", waitingUntil: null, continuity: { attempts: 2 } });
  expect([timesSent(t.lastRequest, "Patience"), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([1, true]);
});

test("a turn that waits for a limit holds up no later one once it is cancelled with its family, or held", async () => {
  const { t, chat, fail } = await onAccountOne({ waitForLimits: true }, [one]);
  const sendAndWait = async (text) => {
    const { id } = await t.send(chat, text);
    await expect.poll(async () => (await t.get(`/api/turns/${id}`)).waitingUntil).not.toBeNull();
    return id;
  };
  const statusOnOther = async () => {
    const { id } = await t.send(chat, "Elsewhere", { model: other });
    return (await t.get(`/api/turns/${id}?wait=10`)).status;
  };
  fail("one", limited);
  const cancelled = await sendAndWait("Cancelled");
  await t.post(`/api/chats/${chat.id}/family/stop`);
  expect.soft(await statusOnOther()).toBe("done");
  expect((await t.get(`/api/turns/${cancelled}`)).status).toBe("stopped");

  const held = await sendAndWait("Held");
  await t.post(`/api/chats/${chat.id}/hold`);
  expect(await statusOnOther()).toBe("done");
  expect(await t.get(`/api/turns/${held}`)).toMatchObject({ status: "queued", held: "stop" });
  expect(t.api.requests.filter(({ format }) => format === "anthropic")).toHaveLength(2);

  t.api.use(() => "Fine.");
  await t.post("/api/accounts/one/unblock");
  expect((await t.ended(await t.post(`/api/turns/${held}/release`))).status).toBe("done");
  expect(timesSent(t.lastRequest, "Held")).toBe(1);
});

test("a refused key fails with its remedy, and its block ends when the key changes", async () => {
  const t = await install();
  const chat = await t.chat();
  t.api.use(({ apiKey }) => (apiKey === "dummy-key-default" ? { error: { status: 401 } } : undefined));
  const turn = await t.say(chat, "Hello");
  expect(turn).toMatchObject({ status: "failed", prompts: [{ text: "Hello" }] });
  expect(`${turn.error.detail} ${turn.error.remedy}`).toMatch(/refused the API key.*valid key/);

  t.env.ANTHROPIC_API_KEY = "dummy-key-new";
  await t.restart();
  expect((await t.ended(await t.post(`/api/chats/${chat.id}/retry`, { turn: turn.id }))).reply).toBe("You said: Hello");
});
