import crypto from "node:crypto";
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { callbackify } from "node:util";
import FakeTimers from "@sinonjs/fake-timers";
import { derivedUuid } from "../../src/base/digest.ts";

const realImmediate = setImmediate;
const [realFiles, realReadFile] = [{ ...fs.promises }, fs.readFile];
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
  AbortSignal.timeout = timeoutSignal;
  const fileCalls = [];
  Object.assign(fs.promises, queuedFiles(fileCalls));
  fs.readFile = callbackify(fs.promises.readFile);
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
      if (fileCalls.length > 0) fileCalls.shift()();
      else if (awaitedAnswers.size > 0) await Promise.race(awaitedAnswers);
      else if (isOver) return await result;
      else if (clock.countTimers() === 0 || clock.now > epoch + longestRunMs) throw new Error("The run hangs.");
      else clock.next();
    }
  } finally {
    clock.uninstall();
    Object.assign(fs.promises, realFiles);
    fs.readFile = realReadFile;
    syncBuiltinESMExports();
  }
}

/** Node's own runs on the real clock. */
function timeoutSignal(ms) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(new DOMException("The time is up.", "TimeoutError")), ms);
  return controller.signal;
}

/** The real files, with each call queued to run in its turn. Node's threads would answer in any order. */
function queuedFiles(calls) {
  const queued =
    (work) =>
    (...args) =>
      new Promise((resolve) => calls.push(resolve)).then(() => work(...args));
  const names = Object.keys(realFiles).filter((name) => `${name}Sync` in fs);
  return {
    ...Object.fromEntries(names.map((name) => [name, queued(fs[`${name}Sync`])])),
    open: queued((path, flags = "r") => {
      const file = fs.openSync(path, flags);
      return {
        read: queued((buffer, ...where) => ({ buffer, bytesRead: fs.readSync(file, buffer, ...where) })),
        stat: queued(() => fs.fstatSync(file)),
        close: queued(() => fs.closeSync(file)),
      };
    }),
  };
}
