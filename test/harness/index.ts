import { spawnSync } from "node:child_process";
import { onTestFinished } from "vitest";
import { startInstallation } from "./installation.ts";

export { claude, other, startInstallation } from "./installation.ts";

export const driveModes = ["session", "batch"];

/** An installation that is removed when the test ends. */
export async function install(options) {
  const installation = await startInstallation(options);
  onTestFinished(installation.close);
  return installation;
}

/** How a turn ended and continued, as in "done delta/prefix_matched". */
export function how({ status, continuity }) {
  return `${status} ${continuity?.kind}/${continuity?.reason}`;
}

/** How often a text occurs in what the model was sent. */
export function timesSent(request, text) {
  return request.text.split(text).length - 1;
}

export function bash(command, more = {}) {
  return { toolCalls: [{ name: "Bash", input: { command, ...more } }] };
}

/** A process that was killed may linger as a zombie where nothing reaps orphans. */
export function isRunning(pid) {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);
}
