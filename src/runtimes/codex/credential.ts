import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../../chat/config.ts";
import type { Payer } from "../../chat/payer.ts";
import { Problem } from "../../chat/problem.ts";
import type { Keys } from "../../text/keys.ts";
import { shellWord } from "../../wording/command-hints.ts";
import type { Upstream } from "../relay.ts";
import type { SessionStart } from "../runtime.ts";
import type { CodexConfig } from "./config.ts";
import { pick, readUserConfig, stringOf, type Table, tableOf } from "./user-config.ts";

/** Says where a Codex process sends its requests, and how it signs them. */
export type Credential = {
  /** These are further fields of a model provider that the user defined, such as its headers. */
  provider: Table;
} /** With `isDirect`, nothing in it comes from the user's ~/.codex. */ & (
  | { kind: "key"; baseUrl: string; apiKey: string | undefined; payer: Payer; isDirect?: boolean }
  /** Only Codex opens `file`. With no `baseUrl`, it chooses the address that suits the login. */
  | { kind: "login"; baseUrl: string | undefined; file: string; chatgptBaseUrl: string | undefined }
);

/** One Codex process starts from this. */
export interface LaunchConfig extends CodexConfig {
  credential: Credential;
  upstream: Upstream;
}

/** Throws a `Problem` where there is no credential that such a session may use. */
export function launchConfigOf(config: CodexConfig, start?: Pick<SessionStart, "sandbox">): LaunchConfig {
  const credential = credentialOf(config, start?.sandbox !== undefined);
  // A vendor may see the key that it issued, and no other.
  const keys = config.keys.except([credential.kind === "key" ? credential.apiKey : config.apiKey]);
  return { ...config, credential, upstream: { baseUrl: credential.baseUrl ?? openaiUrl, keys, env: config.env } };
}

export function isDirect(credential: Credential): boolean {
  return credential.kind === "key" && credential.isDirect === true;
}

/** A login's requests pass no relay, so the server's keys are redacted before Codex gets them. */
export function keysToRedact({ credential, upstream }: LaunchConfig): Keys | undefined {
  return credential.kind === "login" ? upstream.keys : undefined;
}

/** Changes whenever the login's file is written, and is found without opening it. */
export function loginStampOf(credential: Credential): string | undefined {
  const stats = credential.kind === "login" ? statSync(credential.file, { throwIfNoEntry: false }) : undefined;
  return stats && `${stats.ino} ${stats.mtimeMs}`;
}

const openaiUrl = "https://api.openai.com/v1";

/**
 * Chooses as Codex's CLI does: CODEX_API_KEY comes first, then the user's own model provider or login, and
 * OPENAI_API_KEY last. The files are read each time, so that a new login needs no restart. Throws a `Problem`.
 */
export function credentialOf(config: CodexConfig, isSandboxed = false): Credential {
  const { name, apiKey, keyName = null, baseUrl, userFolder } = config;
  const payer: Payer = apiKey ? { kind: "key", name: keyName } : { kind: "nobody", name: null };
  const key: Credential = { kind: "key", baseUrl: baseUrl ?? openaiUrl, apiKey, payer, provider: {}, isDirect: true };
  if (config.isConfigured || (apiKey && (baseUrl || keyName !== "OPENAI_API_KEY"))) return key;

  const settings = readUserConfig(userFolder);
  const own = ownProviderOf(settings, config.env);
  const ownUrl = stringOf(own?.base_url);
  const provider = pick(own ?? {}, ["http_headers", "env_http_headers", "query_params", "auth"]);
  if (own && ownUrl && (own.requires_openai_auth !== true || own.env_key || own.experimental_bearer_token))
    return { kind: "key", baseUrl: ownUrl, provider, ...keyOfProvider(own, config) };

  const address = ownUrl ?? stringOf(settings.openai_base_url);
  const file = join(userFolder, "auth.json");
  const store = stringOf(settings.cli_auth_credentials_store) ?? "file";
  const named = stringOf(settings.model_provider) ?? "openai";
  const isUnknown = !own && named !== "openai";
  const hasLogin = !isUnknown && ["file", "auto"].includes(store) && existsSync(file);
  if (hasLogin && !isSandboxed)
    return { kind: "login", baseUrl: address, file, chatgptBaseUrl: stringOf(settings.chatgpt_base_url), provider };
  if (apiKey) return own || address ? { ...key, baseUrl: address ?? openaiUrl, provider, isDirect: false } : key;

  const orKey = `Or add an API key in Settings, with \`throughline providers key ${name}\`, or as CODEX_API_KEY.`;
  if (isUnknown) {
    const detail = `Codex's config.toml names the model provider ${JSON.stringify(named)}, which Throughline cannot run.`;
    throw new Problem("conflict", detail, `Name one that [model_providers] defines with a base_url. ${orKey}`);
  }
  if (hasLogin) {
    const detail = "Codex runs on your sign-in, which a sandboxed agent must not reach.";
    throw new Problem("conflict", detail, `Switch the project's sandbox off. ${orKey}`);
  }
  const signIn = `\`${signInCommandOf(config)}\``;
  if (store === "file")
    throw new Problem("conflict", `Provider '${name}' has no sign-in and no API key.`, `Run ${signIn}. ${orKey}`);
  // The keyring files a login under the path of Codex's home, and each of our processes has a home of its own.
  throw new Problem(
    "conflict",
    `Provider '${name}' has no API key, and cannot use a sign-in that Codex keeps in the keyring.`,
    `Set cli_auth_credentials_store = "file" in ${join(userFolder, "config.toml")}, and run ${signIn}. ${orKey}`,
  );
}

/** Tells what is missing before the provider can be used, if anything is. */
export function problemOfCredential(config: CodexConfig): Problem | null {
  try {
    credentialOf(config);
    return null;
  } catch (error) {
    if (error instanceof Problem) return error;
    throw error;
  }
}

/**
 * Adds the model that the user's terminal starts with. It comes first, and so is the default, unless it is unknown and
 * OpenAI would get it: an old config.toml may name a retired one.
 */
export function withUserModel(models: string[], { isConfigured, userFolder, env }: CodexConfig): string[] {
  try {
    const settings = isConfigured ? {} : readUserConfig(userFolder);
    const model = stringOf(settings.model);
    if (!model) return models;
    return models.includes(model) || ownProviderOf(settings, env)
      ? [...new Set([model, ...models])]
      : [...models, model];
  } catch {
    // The provider's problem names the file.
    return models;
  }
}

export function signInCommandOf({ userFolder, env }: CodexConfig): string {
  return `${env.CODEX_HOME ? `CODEX_HOME=${shellWord(userFolder)} ` : ""}codex login`;
}

/** Codex has these providers built in. */
const localPorts = new Map([
  ["ollama", 11434],
  ["lmstudio", 1234],
]);

function ownProviderOf({ model_provider, model_providers }: Table, env: Environment): Table | undefined {
  const name = stringOf(model_provider) ?? "";
  const port = localPorts.get(name);
  if (port) return { base_url: env.CODEX_OSS_BASE_URL || `http://localhost:${env.CODEX_OSS_PORT || port}/v1` };
  const own = tableOf(tableOf(model_providers)[name]);
  // A cloud's table holds only options, such as its region.
  return own.base_url || own.requires_openai_auth ? own : undefined;
}

function keyOfProvider(own: Table, { env }: CodexConfig): { apiKey: string | undefined; payer: Payer } {
  const variable = stringOf(own.env_key);
  const apiKey = variable ? env[variable]?.trim() : stringOf(own.experimental_bearer_token);
  if (variable && !apiKey) {
    const detail = `The model provider in Codex's config.toml takes its key from ${variable}, which is not set.`;
    throw new Problem("conflict", detail, `Set ${variable} and start Throughline again.`);
  }
  const isSigned = apiKey || own.auth || own.http_headers || own.env_http_headers;
  return { apiKey, payer: isSigned ? { kind: "gateway", name: variable ?? null } : { kind: "nobody", name: null } };
}
