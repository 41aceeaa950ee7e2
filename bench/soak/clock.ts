import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { builtCli } from "../../test/harness/cli.ts";

/** No cache lives less than five minutes, so the servers' clock jumps ahead, as after a sleep. Timers stay real. */
export function startClock() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-clock-"));
  const file = join(folder, "shift");
  const preload = fileURLToPath(new URL("../shifted-clock.mjs", import.meta.url));
  let shiftMs = 0;
  const now = (): number => Date.now() + shiftMs;
  writeFileSync(file, "0");
  return {
    now,
    /** These options give an installation this clock. */
    options: { cli: [builtCli[0], "--import", preload, builtCli[1]], env: { CLOCK_SHIFT_FILE: file }, api: { now } },
    jumpTo(time: number): void {
      shiftMs += Math.max(0, time - now());
      writeFileSync(file, String(shiftMs));
    },
    close: () => rmSync(folder, { recursive: true }),
  };
}
