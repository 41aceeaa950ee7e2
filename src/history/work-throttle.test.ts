import { setImmediate as nextTick } from "node:timers/promises";
import { expect, test } from "vitest";
import type { Store } from "../store/store.ts";
import { WorkThrottle } from "./work-throttle.ts";

test("long work waits for a send that is not stored yet, and goes on once that is refused", async () => {
  const throttle = new WorkThrottle({ subscribe: () => () => {} } as unknown as Store);
  const order: string[] = [];
  const send = throttle.duringSend(async () => {
    for (let turn = 0; turn < 3; turn++) await nextTick();
    throw new Error("refused");
  });
  const work = throttle.until()();
  await Promise.all([send.catch(() => order.push("send")), work.then(() => order.push("work"))]);
  expect(order).toEqual(["send", "work"]);
});
