import { onTestFinished } from "vitest";
import { limits } from "../../src/chat/limits.ts";

/** Changes limits for a server in this process, until the test ends or the function that it gives is called. */
export function lowerLimits(lowered) {
  const usual = { ...limits };
  const restore = () => void Object.assign(limits, usual);
  Object.assign(limits, lowered);
  onTestFinished(restore);
  return restore;
}
