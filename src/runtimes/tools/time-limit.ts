import { createContext, Script } from "node:vm";
import { limits } from "../../chat/limits.ts";

const context = createContext({});
const script = new Script("work()");

/** Runs a pattern that someone else wrote. Only `vm` can interrupt a regular expression that backtracks. */
export function withinTimeLimit<Result>(work: () => Result): Result {
  context.work = work;
  try {
    return script.runInContext(context, { timeout: limits.patternMs });
  } catch (error) {
    // The error comes from the other context, so it is no instance of our `Error`.
    if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error("The pattern takes too long to match. Use a simpler one.");
  } finally {
    context.work = undefined;
  }
}
