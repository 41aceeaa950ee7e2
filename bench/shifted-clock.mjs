// Loaded into a server with --import. Its Date runs ahead by the milliseconds in the file that CLOCK_SHIFT_FILE names.
import { readFileSync, watch } from "node:fs";

const file = process.env.CLOCK_SHIFT_FILE;
const realNow = Date.now;
let shiftMs = 0;

function readShift() {
  // The file is empty for a moment while it is written.
  shiftMs = Math.max(shiftMs, Number(readFileSync(file, "utf8")));
}
watch(file, readShift).unref();
readShift();

Date.now = () => realNow() + shiftMs;
globalThis.Date = new Proxy(Date, {
  construct: (real, args, target) => Reflect.construct(real, args.length > 0 ? args : [Date.now()], target),
});
