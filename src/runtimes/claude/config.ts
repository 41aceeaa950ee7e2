import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { digest } from "../../base/digest.ts";
import type { BoundSession } from "../../chat/binding.ts";
import type { Environment } from "../../chat/config.ts";
import type { AgentProcesses } from "../agent-processes.ts";
import type { Upstream } from "../relay.ts";
import type { UserSetup } from "../runtime.ts";

/** All Claude sessions of one server share this. */
export interface ClaudeConfig {
  /** Accounts with a key all use this folder, so that a failover between them moves no file. */
  configFolder: string;
  /** The user's own Claude Code keeps its files here, whether or not a session loads them. */
  user: UserSetup;
  /** These variables are meant for the binary itself. */
  env: Environment;
  upstream: Upstream;
  /** These variables lead one session to its relay. */
  relay?: Environment;
  /** Another vendor's key is configured, which a failed command could print. */
  hasForeignKeys: boolean;
  processes: AgentProcesses;
}

/** This much is needed to tell how an account signs in. */
export interface LoginConfig extends Pick<ClaudeConfig, "configFolder" | "user"> {
  upstream: Pick<Upstream, "env">;
}

/** Gives a config whose requests go to a relay. */
export function viaRelay(config: ClaudeConfig, url: string): ClaudeConfig {
  const { upstream } = config;
  const relay = {
    ANTHROPIC_BASE_URL: url,
    // The binary leaves out features on any other address than Anthropic's, unless it is told what lies behind it.
    _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL: new URL(upstream.baseUrl).host === "api.anthropic.com" ? "1" : undefined,
  };
  return { ...config, relay };
}

/** The binary's own name for the folder would be the same for `a.b` and `a-b`, or for two names in Japanese. */
export function projectFolderName(folder: string): string {
  return `throughline-${digest(folder)}`;
}

export function transcriptPath(config: ClaudeConfig, bound: BoundSession): string {
  const configFolder = bound.configFolder ?? config.configFolder;
  return join(configFolder, "projects", projectFolderName(bound.folder), `${bound.sessionId}.jsonl`);
}

const sdk = "@anthropic-ai/claude-agent-sdk";

function sdkFolder(): string {
  return dirname(createRequire(import.meta.url).resolve(sdk));
}

export function sdkVersion(): string {
  return JSON.parse(readFileSync(join(sdkFolder(), "package.json"), "utf8")).version;
}

/** Finds the binaries that npm installed for this platform, beside the SDK. */
export function installedBinaries(): string[] {
  const platform = `${sdkFolder()}-${process.platform}-${process.arch}`;
  return [join(platform, "claude"), join(`${platform}-musl`, "claude")].filter(existsSync);
}
