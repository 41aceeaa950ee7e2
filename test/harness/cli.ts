import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const builtCli = [process.execPath, inRepository("dist/lib/cli.js")];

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
