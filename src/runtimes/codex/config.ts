import { execFile } from "node:child_process";
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { devNull } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { codeOf } from "../../base/errors.ts";
import type { Environment } from "../../chat/config.ts";
import { Problem } from "../../chat/problem.ts";
import type { Keys } from "../../text/keys.ts";
import type { AgentProcesses } from "../agent-processes.ts";

/** All sessions of one Codex provider share this. */
export interface CodexConfig {
  /** This is the provider's name. */
  name: string;
  /** This is null where Codex is not installed. */
  binary: string | null;
  baseUrl?: string;
  apiKey?: string;
  /** This says where the key comes from, such as its variable. */
  keyName?: string | null;
  /** The owner has named its address or its key's variable, so Codex's own login and provider do not count. */
  isConfigured: boolean;
  /** This is the user's own ~/.codex. We never write to it. */
  userFolder: string;
  /** These are all of the server's keys. */
  keys: Keys;
  /** This is the server's own environment, with its keys. */
  env: Environment;
  /** Each session has a folder in here. */
  folder: string;
  processes: AgentProcesses;
}

/** The tests run this version. An older one keeps its threads in another form. */
const testedVersion = "0.177.3";

const remedy = "Run `npm install -g @openai/codex`, and start Throughline again.";

export function notInstalled(provider: string): Problem {
  return new Problem("conflict", `Provider '${provider}' needs Codex, which is not installed.`, remedy);
}

/** Takes any text that names a version, such as the answer to `--version`. */
export function requireVersion(text: string): void {
  const version = /\d+\.\d+\.\d+/.exec(text)?.[0] ?? "0";
  if (version.localeCompare(testedVersion, "en", { numeric: true }) >= 0) return;
  throw new Problem("conflict", `Codex ${version} is too old: ${testedVersion} or later is needed.`, remedy);
}

/** Rejects with a `Problem` unless the binary runs and is new enough. */
export async function versionOf(binary: string): Promise<string> {
  // Even `--version` would write to Codex's home, so it gets a home that cannot be created.
  const env = { PATH: process.env.PATH, CODEX_HOME: join(devNull, "codex") };
  const { stdout } = await promisify(execFile)(binary, ["--version"], { env }).catch((error) => {
    throw new Problem("unavailable", `${binary} does not run (${codeOf(error)}).`, remedy);
  });
  requireVersion(stdout);
  return stdout.trim();
}

/** Finds the package beside ours, or else the `codex` on the path. */
export function findBinary(searchPath = ""): string | null {
  const besideUs = createRequire(import.meta.url).resolve.paths("@openai/codex") ?? [];
  const candidates = [
    ...besideUs.map((folder) => join(folder, "@openai/codex/bin/codex.js")),
    ...searchPath.split(delimiter).map((folder) => join(folder, "codex")),
  ];
  for (const path of candidates) {
    if (!isAbsolute(path) || !existsSync(path) || !statSync(path).isFile()) continue;
    const real = realpathSync(path);
    const binary = basename(real) === "codex.js" ? binaryBehind(real) : real;
    if (binary) return binary;
  }
  return null;
}

/** The npm package's command is a launcher, which would cost a Node process for each chat. */
function binaryBehind(launcher: string): string | undefined {
  try {
    const manifest = createRequire(launcher).resolve(`@openai/codex-${process.platform}-${process.arch}/package.json`);
    const vendor = join(dirname(manifest), "vendor");
    return readdirSync(vendor)
      .map((target) => join(vendor, target, "bin/codex"))
      .find(existsSync);
  } catch {
    // The package was installed without its optional dependencies.
    return undefined;
  }
}

/** Gives the path that holds the binary and the programs that it ships with. */
export function filesOfBinary(binary: string): string {
  const root = dirname(dirname(binary));
  return existsSync(join(root, "codex-package.json")) ? root : binary;
}
