import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import type { Query } from "@anthropic-ai/claude-agent-sdk/core";
import { limits } from "../../chat/limits.ts";
import type { Payer } from "../../chat/payer.ts";
import type { Account } from "../runtime.ts";
import { payerOf } from "./billing.ts";
import type { ClaudeConfig } from "./config.ts";
import { launch } from "./launch.ts";
import { signInOf } from "./sign-in.ts";
import { pickVariables } from "./sign-in-variables.ts";

/** Gives who pays for a running binary's requests, or null if it found no way to sign in. */
export async function readPayer(config: ClaudeConfig, account: Account | null, query: Query): Promise<Payer | null> {
  const report = await query.accountInfo();
  const { env } = signInOf(config, account);
  const payer = payerOf(report, account?.apiKey && !env.ANTHROPIC_API_KEY ? account.source : undefined);
  // The binary's report leaves out a gateway that takes its credential from a header.
  return payer ?? (/^\s*authorization\s*:/im.test(env.ANTHROPIC_CUSTOM_HEADERS ?? "") ? gateway : null);
}

const gateway: Payer = { kind: "gateway", name: "ANTHROPIC_CUSTOM_HEADERS" };

export function askBinaryForPayer(config: ClaudeConfig, account: Account): Promise<Payer | null> {
  return askBinary(config, account, (query) => readPayer(config, account, query));
}

type Question<Answer> = (query: Query) => Promise<Answer>;

/** Starts the binary with no prompt, so no model is called, and with none of anyone's set-up, so nothing else runs. */
export async function askBinary<Answer>(
  config: ClaudeConfig,
  account: Account,
  ask: Question<Answer>,
): Promise<Answer> {
  // `doctor` asks too, and has neither a data folder nor an agent's environment.
  const env = pickVariables(config.upstream.env, (name) => /^(HOME|PATH|USER|\w+_proxy)$/i.test(name));
  const configFolder = await mkdtemp(join(tmpdir(), "throughline-sign-in-"));
  try {
    return await askIn({ ...config, configFolder, env: { ...env, ...config.env } }, account, ask);
  } finally {
    await rm(configFolder, { recursive: true, force: true, maxRetries: 3 });
  }
}

async function askIn<Answer>(config: ClaudeConfig, account: Account, ask: Question<Answer>): Promise<Answer> {
  const binary = launch(config, account, new PassThrough({ objectMode: true }), {
    cwd: config.configFolder,
    settingSources: [],
    strictMcpConfig: true,
    persistSession: false,
  });
  // A locked keychain can make the binary wait for an answer that nobody gives.
  const timer = setTimeout(() => binary.end("kill"), limits.signInCheckMs);
  try {
    return await ask(binary.query);
  } finally {
    clearTimeout(timer);
    // The binary may be renewing the login, and a kill would lose the new token after the old one was spent.
    await binary.end("close");
  }
}
