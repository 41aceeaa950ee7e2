import { spawnSync } from "node:child_process";
import { codeOf } from "../../base/errors.ts";
import { Problem } from "../../chat/problem.ts";

export interface Service {
  command: string[];
  /** No secret is among these: other programs can read a service's definition. */
  variables: Record<string, string>;
  logFile: string;
}

/** Whatever keeps a user's programs running: systemd or launchd. */
export interface InitSystem {
  file: string;
  define(service: Service): string;
  /** Starts it now and from now on. One that is running is started again. */
  start(): Promise<void>;
  stop(): void;
  isRunning(): boolean;
  /** Says where its log is, and what else the user should know. */
  advice(service: Pick<Service, "logFile">): string;
}

export function ask(program: string, ...args: string[]): { ok: boolean; output: string } {
  const { status, stdout, stderr, error } = spawnSync(program, args, { encoding: "utf8" });
  if (!error) return { ok: status === 0, output: `${stdout}${stderr}`.trim() };
  const remedy =
    "Run `throughline serve` under this machine's own supervisor. `throughline service install --print` shows how.";
  throw new Problem("unavailable", `${program} cannot be run (${codeOf(error)}).`, remedy);
}

export function order(program: string, ...args: string[]): void {
  const { ok, output } = ask(program, ...args);
  if (ok) return;
  const remedy = "Run it from a login of your own, not through sudo or su.";
  throw new Problem("unavailable", `\`${program} ${args.join(" ")}\` failed: ${output}`, remedy);
}
