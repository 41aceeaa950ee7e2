import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const builtCli = [process.execPath, inRepository("dist/lib/cli.js")];

export const quietHeap = [
  // Garbage is collected less often, and by no threads that compete with other tests.
  ...["--min-semi-space-size=32", "--max-semi-space-size=32", "--single-threaded-gc"],
  // Little of a test's code runs often enough to repay optimising it, or rarely enough to repay dropping it.
  ...["--interrupt-budget=1000000", "--no-flush-bytecode"],
];

/** A command in a test ends before optimised code would pay for its compiling, which is a quarter of its work. */
export const briefCli = [process.execPath, ...quietHeap, "--liftoff-only", "--no-opt", builtCli[1]];

/** Resolves with `{ code, stdout, stderr }`. While it runs, the promise has the `child` and its `output` so far. */
export function runCli([command, ...prefix], args, { input = "", ...options }) {
  const child = spawn(command, [...prefix, ...args], options);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const finished = once(child, "close").then(([code]) => ({ code, ...output }));
  return Object.assign(finished, { child, output });
}
