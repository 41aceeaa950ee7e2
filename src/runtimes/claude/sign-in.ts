import { join } from "node:path";
import { digest } from "../../base/digest.ts";
import { shellWord } from "../../wording/command-hints.ts";
import type { Failure } from "../failure.ts";
import { readStamp } from "../file-stamp.ts";
import type { Account } from "../runtime.ts";
import type { ClaudeConfig, LoginConfig } from "./config.ts";
import { readSettingsIn, type SettingsContent, signInSettingsIn } from "./settings.ts";
import {
  cloudOf,
  isCloudVariable,
  isConnectionVariable,
  isSignInVariable,
  pickVariables,
} from "./sign-in-variables.ts";

/** The binary is told this much of an account. It ranks these ways itself, and finds a stored login by itself. */
interface SignIn {
  env: Record<string, string>;
  settings: SettingsContent;
}

/** The settings in this folder say how the account signs in. */
export function signInFolderOf(config: LoginConfig, account: Account | null): string {
  return account?.usesUserLogin ? config.user.claudeFolder : (account?.configFolder ?? config.configFolder);
}

export function signInOf(config: LoginConfig, account: Account | null): SignIn {
  const isInherited = account?.usesUserLogin ? isSignInVariable : isConnectionVariable;
  // The account's key goes through a pipe instead.
  const inherited = pickVariables(config.upstream.env, (name) => name !== "ANTHROPIC_API_KEY" && isInherited(name));
  const settings = readSettingsIn(signInFolderOf(config, account));
  return { env: { ...inherited, ...signInVariablesIn(settings) }, settings: signInSettingsIn(settings) };
}

export function signInVariablesIn({ env }: SettingsContent): Record<string, string> {
  const isAboutNetwork = (name: string): boolean => /^(NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name);
  return pickVariables(env, (name) => isSignInVariable(name) || isCloudVariable(name) || isAboutNetwork(name));
}

/** Tells whether the account's key is all that its requests carry. A cloud or a bearer token outranks a key. */
export function usesKeyAlone(config: LoginConfig, account: Account | null): boolean {
  if (!account?.apiKey) return false;
  const { env, settings } = signInOf(config, account);
  return !(cloudOf(env) || env.ANTHROPIC_AUTH_TOKEN || env.ANTHROPIC_API_KEY || settings.apiKeyHelper);
}

/** The vendor's terms let no product pass on a login, so only the requests of an API key go through our process. */
export function needsRelay(config: ClaudeConfig, account: Account | null): boolean {
  if (!config.hasForeignKeys || !usesKeyAlone(config, account)) return false;
  // The relay has no client certificate, and knows only the address and the proxy of the server's own environment.
  const { env } = signInOf(config, account);
  const isOwn = (name: string): boolean => env[name] === (config.upstream.env[name] || undefined);
  const hasOwnRoute = Object.keys(env).some(
    (name) => /^ANTHROPIC_BASE_URL$|_proxy$|_CERTS$/i.test(name) && !isOwn(name),
  );
  return !env.CLAUDE_CODE_CLIENT_CERT && !hasOwnRoute;
}

/**
 * Gives the value of CLAUDE_CONFIG_DIR under which the account's owner signed in, which is empty for the usual folder.
 * On macOS the name of the keychain's item holds a hash of any other value, exactly as it was spelt.
 */
export function loginFolderOf({ user, upstream: { env } }: LoginConfig, account: Account | null): string {
  if (account?.configFolder && account.configFolder !== user.claudeFolder) return account.configFolder;
  return env.CLAUDE_SECURESTORAGE_CONFIG_DIR ?? env.CLAUDE_CONFIG_DIR ?? "";
}

export function signInCommandOf(config: LoginConfig, account: Account | null): string {
  const folder = loginFolderOf(config, account);
  return `${folder && `CLAUDE_CONFIG_DIR=${shellWord(folder)} `}claude auth login`;
}

/** Gives the file in which the binary notes, among much else, who is signed in. */
export function stateFileOf(config: LoginConfig, account: Account | null): string {
  const folder = signInFolderOf(config, account);
  return folder === config.user.claudeFolder ? config.user.claudeFile : join(folder, ".claude.json");
}

/** This changes when the user signs in. A login that goes to the keychain changes only the part after the bar. */
export function loginStampOf(config: LoginConfig, account: Account): string {
  const folder = loginFolderOf(config, account) || config.user.claudeFolder;
  const stored = readStamp(join(folder, ".credentials.json"));
  return `${digest(signInOf(config, account), stored)}|${readStamp(stateFileOf(config, account))}`;
}

/** Gives a refused sign-in the remedy that fits the way in which the account signs in. */
export function explainRefusal(config: LoginConfig, account: Account | null, failure: Failure): Failure {
  if (failure.kind !== "authentication" || usesKeyAlone(config, account)) return failure;
  // The binary's own advice names a command that only its terminal has.
  const detail = failure.detail.replace(/(\s*·\s*)?Please run \/login(\s*·\s*)?/i, "");
  return { kind: "login", detail, remedy: remedyFor(config, account) };
}

function remedyFor(config: LoginConfig, account: Account | null): string {
  const { env, settings } = signInOf(config, account);
  if (cloudOf(env)) return "Renew your credentials with the cloud's own tool, then retry.";
  const variable = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"].find((name) => env[name]);
  const file = join(signInFolderOf(config, account), "settings.json");
  if (settings.apiKeyHelper) return `Check what the apiKeyHelper of ${file} prints, then retry.`;
  if (!variable) return `Sign in with \`${signInCommandOf(config, account)}\`, then retry. No restart is needed.`;
  return env[variable] === config.upstream.env[variable]
    ? `Put a valid token in ${variable}, restart the server, and retry.`
    : `Correct ${variable} in ${file}, then retry.`;
}
