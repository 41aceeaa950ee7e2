import { afterAll, beforeAll, expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { install, other } from "../harness/index.ts";
import { listenTo } from "./receiver.ts";

const { deliveryPausesMs } = limits;
beforeAll(() => void Object.assign(limits, { deliveryPausesMs: deliveryPausesMs.map(() => 0) }));
afterAll(() => void Object.assign(limits, { deliveryPausesMs }));

test.each([
  [500, 6],
  [429, 6],
  [403, 1],
])("a receiver that always answers %i is tried %i times", async (status, tries) => {
  const t = await install();
  const receiver = await listenTo(t);
  const chat = await t.chat(undefined, { model: other });
  const timesTold = (text) => receiver.json().filter((each) => each.text === `You said: ${text}`).length;
  receiver.usual = status;
  // A channel's deliveries take turns, so the first has had its every try once the second has.
  for (const text of ["first", "second"]) {
    await t.say(chat, text);
    await expect.poll(() => timesTold(text)).toBe(tries);
  }
  expect(timesTold("first")).toBe(tries);
  expect((await t.get("/api/channels")).items[0].error).toBe(`The receiver answered ${status}.`);
});
