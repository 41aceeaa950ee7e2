import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import FakeTimers from "@sinonjs/fake-timers";
import { derivedUuid } from "../../src/base/digest.ts";

const realImmediate = setImmediate;
const neverNotified = new Int32Array(new SharedArrayBuffer(4));
const epoch = Date.parse("2030-01-01");
const longestRunMs = 3 * 3600 * 1000;
const timers = ["Timeout", "Interval", "Immediate"].flatMap((kind) => [`set${kind}`, `clear${kind}`]);
const toFake = [...timers, "Date", "performance"];

/** Runs a scenario in simulated time and with seeded ids and jitter, so that a seed always takes the same course. */
export async function inSimulatedTime(seed, awaitedAnswers, scenario) {
  const clock = FakeTimers.install({ now: epoch, toFake });
  let ids = 0;
  crypto.randomUUID = () => derivedUuid(seed, ids++);
  Math.random = () => Number.parseInt(crypto.randomUUID().slice(0, 8), 16) / 2 ** 32;
  syncBuiltinESMExports();
  let isOver = false;
  const result = scenario().finally(() => {
    isOver = true;
  });
  result.catch(() => {});
  try {
    for (;;) {
      await new Promise(realImmediate);
      // Time stands still while a real file is read or a real database answers, however long that takes.
      if (awaitedAnswers.size > 0) {
        await Promise.race(awaitedAnswers);
        continue;
      }
      if (process.getActiveResourcesInfo().some((name) => /^FSReq|CloseReq/.test(name))) {
        // Spinning would take the processor from the thread that reads.
        Atomics.wait(neverNotified, 0, 0, 0.02);
        continue;
      }
      if (isOver) return await result;
      if (clock.countTimers() === 0 || clock.now > epoch + longestRunMs) throw new Error("The run hangs.");
      clock.next();
    }
  } finally {
    clock.uninstall();
  }
}
